import { bind } from './bind';

/** Shorter hex, such as a customer number, would turn up in unrelated ids by chance. */
const PART_OF_ID = /^[\da-f-]{8,36}$/i;

const isAscii = (text: string) => /^\p{ASCII}*$/u.test(text);
const likePattern = (text: string) => `%${text.replace(/[\\%_]/g, '\\$&')}%`;

function casesOf(letter: string): string[] {
  const upper = letter.toUpperCase();
  const cases = new Set([letter, letter.toLowerCase(), upper, upper.toLowerCase()]);
  return [...cases].filter((form) => [...form].length === 1);
}

/**
 * Whether a column holds `text`, in any letter case. ILIKE is several times slower, and what it folds depends on
 * the database's locale.
 */
export function containsSql(column: string, text: string, values: unknown[]): string {
  const bytes = `(${column} collate "C")`;
  const letters = [...text].map(casesOf);
  const foreign = letters.find((cases) => cases.length > 1 && !isAscii(cases.join('')));
  if (!foreign) {
    const folded = /[a-z]/i.test(text) ? `lower${bytes}` : bytes;
    return `${folded} like ${bind(values, likePattern(text.toLowerCase()))}`;
  }
  const pattern = letters.map((cases) => `[${cases.join('').replace(/[\\\][^]/, '\\$&')}]`).join('');
  // The regular expression is slow, so only rows with one of its letters reach it.
  const hint = bind(values, foreign.map(likePattern));
  return `(case when ${bytes} like any(${hint}) then ${bytes} ~ ${bind(values, pattern)} else false end)`;
}

/** A condition over `run r`: its id, key, input or error holds `text`. */
export function searchSql(text: string, values: unknown[]): string {
  const conditions = [containsSql('r.key', text, values)];
  // In stored JSON a value's quotes and backslashes are escaped; a pasted `"id":7` is not.
  for (const form of new Set([text, JSON.stringify(text).slice(1, -1)])) {
    conditions.push(containsSql('r.input', form, values), containsSql('r.error', form, values));
  }
  if (PART_OF_ID.test(text))
    conditions.push(`r.id::text like ${bind(values, likePattern(text.toLowerCase()))}`);
  return `(${conditions.join(' or ')})`;
}
