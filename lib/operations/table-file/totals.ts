// A run for a report's totals would charge everything a second time, and dropping a customer named Total would lose
// a row. A row of totals shows up to three signs: a label, gaps where the data has none, and a figure that is a sum.
// With all three it is left out. With fewer it may be either, so the caller decides.
import type { Pace } from '@/lib/core/turns';
import { capitalize, type Grid, type Line, placeOf, question, type ReadSettings, textOf } from './grid';
import { NUMBERS } from './spellings';

const TOTAL_LABEL =
  /^((grand |sub-? ?)?total(s|e|es|t)?|totaal|sum|(gesamt|zwischen)?summe|gesamt)( \(?[a-z]{3}\)?)?:?$/i;
/** So many figures do not add up to the next one by chance. */
const CONVINCING_SUM = 5;
const LINES_NAMED = 5;

const hasLabel = ({ cells }: Line) => TOTAL_LABEL.test(cells.find(Boolean) ?? '');

/** As in `,,200`. */
const isBareFigures = ({ cells }: Line, first: number) =>
  !cells[first] && cells.every((cell) => !/\p{L}/u.test(cell));

class Sum {
  private value = 0;
  private terms = 0;

  add(figure: number): void {
    this.value += figure;
    this.terms++;
  }

  /** How many figures add up to this one, or 0 if they don't. */
  termsOf(figure: number): number {
    return Math.abs(figure - this.value) <= Math.abs(figure) * 1e-9 ? this.terms : 0;
  }
}

/** For each candidate, the most figures that one of its cells is the sum of: its section's, or all other rows'. */
async function countTerms(lines: Line[], candidates: Set<Line>, pace: Pace): Promise<Map<Line, number>> {
  const terms = new Map<Line, number>();
  const note = (line: Line, count: number) => terms.set(line, Math.max(terms.get(line) ?? 0, count));
  const width = [...candidates].reduce((most, { cells }) => Math.max(most, cells.length), 0);
  for (let column = 0; column < width; column++) {
    for (const mark of NUMBERS.choices) {
      await pace();
      const figureOf = ({ cells, isNumber }: Line) => {
        const cell = cells[column]?.replace(/\p{Sc}/u, '').trim() ?? '';
        return Number(NUMBERS.read(cell, isNumber?.[column] ? 'point' : mark) ?? 0);
      };
      if (![...candidates].some(figureOf)) continue;
      const all = new Sum();
      let section = new Sum();
      for (const line of lines) {
        await pace();
        const figure = figureOf(line);
        if (candidates.has(line)) {
          note(line, section.termsOf(figure));
          section = new Sum();
        } else if (figure) for (const sum of [all, section]) sum.add(figure);
      }
      for (const line of candidates) note(line, all.termsOf(figureOf(line)));
    }
  }
  return terms;
}

/** As in `,,EUR` under the header: only words, each of them above a figure. */
function isUnits({ cells }: Line, next: Line | undefined): boolean {
  const isUnit = (cell: string, index: number) =>
    !/\d/.test(cell) && /^-?[\d.,]+$/.test(next?.cells[index] ?? '');
  return (
    cells.some((cell, index) => !cell && next?.cells[index]) &&
    cells.every((cell, index) => !cell || isUnit(cell, index))
  );
}

/** The lines of `grid` that are not data. Throws a question where that is not certain. */
export async function findTotals(
  grid: Grid,
  header: Line,
  { totals, pace }: ReadSettings,
): Promise<Set<Line>> {
  const { lines } = grid;
  const [first, second] = lines;
  const last = lines.at(-1);
  if (totals === 'keep' || !first || !second || !last) return new Set();

  const firstColumn = header.cells.findIndex(Boolean);
  const candidates = new Set<Line>();
  let fullColumns = header.cells.flatMap((name, index) => (name ? [index] : []));
  for (const line of lines) {
    await pace();
    if (line === last || hasLabel(line) || isBareFigures(line, firstColumn)) candidates.add(line);
    else fullColumns = fullColumns.filter((index) => line.cells[index]);
  }
  const terms = await countTerms(lines, candidates, pace);

  const found = new Set<Line>();
  const doubtful = isUnits(first, second) ? [first] : [];
  for (const line of candidates) {
    const summed = terms.get(line) ?? 0;
    const gaps = fullColumns.filter((index) => !line.cells[index]).length;
    const isMostlyEmpty =
      gaps > 0 && gaps * 2 >= fullColumns.length && (gaps > 1 || !line.cells[firstColumn]);
    const isLabelled = hasLabel(line) || (isMostlyEmpty && summed > 0 && isBareFigures(line, firstColumn));
    if (isLabelled && gaps && summed > 1) found.add(line);
    else if (
      (isLabelled && (gaps || summed)) ||
      (gaps && summed > 1) ||
      summed >= CONVINCING_SUM ||
      (line === last && isMostlyEmpty)
    ) {
      doubtful.push(line);
    }
  }
  if (doubtful.length && !totals) {
    const named = doubtful.slice(0, LINES_NAMED).map((line) => `${placeOf(grid, line)} (${textOf(line)})`);
    if (doubtful.length > named.length) named.push(`${doubtful.length - named.length} more`);
    const message = `${capitalize(named.join(' and '))} may be totals, units or a note, and not data. Say whether to skip or keep such rows`;
    throw question('totals', message, ['skip', 'keep']);
  }
  return new Set([...found, ...doubtful]);
}
