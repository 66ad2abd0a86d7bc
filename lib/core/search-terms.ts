/** One part of a search. A run must hold every part. */
export interface SearchTerm {
  /** As it was typed. It may be anywhere in the key, the input or the error. */
  text: string;
  /** For `name: value`, the ways in which stored JSON spells that field. */
  fieldForms: string[];
  /** The same words read as a failed run's line, `vertex: message`. Its error holds both of these. */
  failureForms?: [vertex: string, message: string];
}

/** Stands between the fields of an input, in a list of runs. */
export const FIELD_SEPARATOR = '·';

const FIELD = /^"?([^":]+)"?:\s+(.+)$/s;
const TRIES = /, \d+ tries$/;

/** As it stands inside a JSON string, with quotes and backslashes escaped. */
export const escapedForJson = (text: string) => JSON.stringify(text).slice(1, -1);

function readTerm(text: string): SearchTerm {
  const [, name, value] = FIELD.exec(text) ?? [];
  if (name === undefined || value === undefined) return { text, fieldForms: [] };
  const field = `${JSON.stringify(name)}:`;
  return {
    text,
    fieldForms: [`${field}"${escapedForJson(value)}`, field + value],
    failureForms: [`"vertex":${JSON.stringify(name)}`, escapedForJson(value.replace(TRIES, ''))],
  };
}

/** Reads a search so that a line copied from a list of runs, or a field copied from indented JSON, finds its run. */
export function readSearchTerms(search: string): SearchTerm[] {
  const parts = search.split(` ${FIELD_SEPARATOR} `).map((part) => part.trim());
  return parts.filter(Boolean).map(readTerm);
}
