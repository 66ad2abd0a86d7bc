import { escapedForJson, readSearchTerms, type SearchTerm } from '@/lib/core/search-terms';
import { bind } from '@/lib/db/bind';
import { containsSql } from '@/lib/db/contains-text';

/** The console shows this many characters from the end of a run's id. */
export const SHORT_ID = 8;

const END_OF_ID = new RegExp(`^[\\da-f-]{${SHORT_ID},36}$`, 'i');

/** In stored JSON a value's quotes and backslashes are escaped; a pasted `"id":7` is not. */
const jsonForms = ({ text, fieldForms }: SearchTerm) => [
  ...new Set([text, escapedForJson(text), ...fieldForms]),
];

const longest = <Item>(items: readonly Item[], lengthOf: (item: Item) => number) =>
  items.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, 1);

/** Phrases to test the Bloom filters with. A run that `searchSql` finds has one of them in its short id, keys, input or error. */
export function searchPhrases(search: string): string[] {
  // A matching run holds every term, and both parts of a failure, so testing the longest of each is enough.
  return longest(readSearchTerms(search), ({ text }) => text.length).flatMap((term) => [
    ...jsonForms(term),
    ...(END_OF_ID.test(term.text) ? [term.text.slice(-SHORT_ID)] : []),
    ...longest(term.failureForms ?? [], ({ length }) => length),
  ]);
}

function termSql(term: SearchTerm, values: unknown[]): string {
  const { text, failureForms } = term;
  const conditions = ['r.error', 'r.input'].flatMap((column) =>
    jsonForms(term).map((form) => containsSql(column, form, values)),
  );
  if (failureForms)
    conditions.push(failureForms.map((form) => containsSql('r.error', form, values)).join(' and '));
  conditions.push(containsSql('coalesce(r.key, r.original_key)', text, values));
  if (END_OF_ID.test(text)) conditions.push(`r.id::text like ${bind(values, `%${text.toLowerCase()}`)}`);
  return `(${conditions.join(' or ')})`;
}

/** A condition over `run r`: for each term of the search, its id ends in it, or its key, input or error holds it. */
export function searchSql(search: string, values: unknown[]): string {
  return `(${readSearchTerms(search)
    .map((term) => termSql(term, values))
    .join(' and ')})`;
}
