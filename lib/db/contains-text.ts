import { bind } from './bind';

/** The spellings of a letter that a search treats as the same. */
export function casesOf(letter: string): string[] {
  const upper = letter.toUpperCase();
  const cases = new Set([upper.toLowerCase(), letter.toLowerCase(), letter, upper]);
  if (upper === 'Σ') cases.add('ς');
  return [...cases].filter((form) => [...form].length === 1);
}

const isAscii = (text: string) => /^\p{ASCII}*$/u.test(text);
const likePattern = (text: string) => `%${text.replace(/[\\%_]/g, '\\$&')}%`;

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
    // Only A to Z, like SQL's `lower` under this collation. JavaScript would also lower İ, to two characters.
    const lower = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    return `${folded} like ${bind(values, likePattern(lower))}`;
  }
  const pattern = letters.map((cases) => `[${cases.join('').replace(/[\\\][^]/, '\\$&')}]`).join('');
  // The regular expression is slow, so LIKE first rules out the rows that lack one of its non-ASCII letters.
  const hint = bind(values, foreign.map(likePattern));
  return `(case when ${bytes} like any(${hint}) then ${bytes} ~ ${bind(values, pattern)} else false end)`;
}
