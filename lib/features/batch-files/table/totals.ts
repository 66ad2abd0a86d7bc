// A run for a report's totals would charge everything a second time, and dropping a customer named Total would lose
// a row. A row of totals shows up to three signs: a label, gaps where the data has none, and a figure that is a sum.
// With all three, and no value of its own, it is left out. Otherwise it may be either, so the caller decides.
import type { Pace } from '@/lib/core/turns';
import { capitalize, type Grid, type Line, placeOf, question, type ReadSettings, textOf } from './grid';
import { NUMBERS } from './spellings';

const TOTAL_LABEL =
  /^((grand |sub-? ?)?total(s|e|es|t)?|totaal|sum|(gesamt|zwischen)?summe|gesamt)( \(?[a-z]{3}\)?)?:?$/i;
/** A sum of this many figures is unlikely to match by chance. */
const CONVINCING_SUM = 5;
/** A labelled figure this close to a sum may be a total that was rounded, or that predates an edit. */
const NEAR_SUM = 0.1;
const FLOAT_ERROR = 1e-9;
const FOOTER_LINES = 10;
const LINES_NAMED = 5;

const hasLabel = ({ cells }: Line) => TOTAL_LABEL.test(cells.find(Boolean) ?? '');

/** As in `,,200`. */
const isBareFigures = ({ cells }: Line, first: number) =>
  !cells[first] && cells.every((cell) => !/\p{L}/u.test(cell));

interface Sum {
  value: number;
  terms: number;
}

/** How a line's figures compare with the sums of their columns. */
interface SumMatch {
  /** The number of terms in the longest sum that one of the line's figures matches exactly. */
  terms: number;
  isNear: boolean;
  /** The columns in which it has an exact sum. */
  columns: Set<number>;
}

/** Compares each candidate with the sums of its section, of all lines above it, and of all that are not candidates. */
async function matchSums(lines: Line[], candidates: Set<Line>, pace: Pace): Promise<Map<Line, SumMatch>> {
  const matches = new Map<Line, SumMatch>(
    [...candidates].map((line) => [line, { terms: 0, isNear: false, columns: new Set() }]),
  );
  function compare(match: SumMatch, column: number, figure: number, { value, terms }: Sum) {
    const error = Math.abs((figure - value) / figure);
    if (error < FLOAT_ERROR) {
      match.terms = Math.max(match.terms, terms);
      match.columns.add(column);
    }
    if (error < NEAR_SUM) match.isNear = true;
  }
  const width = [...candidates].reduce((most, { cells }) => Math.max(most, cells.length), 0);
  for (let column = 0; column < width; column++) {
    for (const mark of NUMBERS.choices) {
      await pace();
      const figureOf = ({ cells, isNumber }: Line) => {
        const cell = cells[column]?.replace(/\p{Sc}/u, '').trim() ?? '';
        return Number(NUMBERS.read(cell, isNumber?.[column] ? 'point' : mark) ?? 0);
      };
      if (![...candidates].some(figureOf)) continue;
      const above = { value: 0, terms: 0 };
      const others = { value: 0, terms: 0 };
      let section = { value: 0, terms: 0 };
      for (const line of lines) {
        await pace();
        const figure = figureOf(line);
        const match = matches.get(line);
        if (match) {
          for (const sum of [section, above]) compare(match, column, figure, sum);
          section = { value: 0, terms: 0 };
        }
        if (!figure) continue;
        for (const sum of match ? [above] : [above, section, others]) {
          sum.value += figure;
          sum.terms++;
        }
      }
      for (const [line, match] of matches) compare(match, column, figureOf(line), others);
    }
  }
  return matches;
}

/**
 * Small figures add up by chance, as the ids 1, 2 and 3 do. So beside its label and sums, a row of totals may only
 * repeat a word or a zero from the data above it, such as `EUR`.
 */
function holdsOnlyTotals(
  { cells }: Line,
  { terms, columns }: SumMatch,
  dataAbove: Line | undefined,
): boolean {
  const isRepeated = (cell: string, index: number) => cell === dataAbove?.cells[index] && !/[1-9]/.test(cell);
  return (
    terms > 1 &&
    cells.every(
      (cell, index) => !cell || TOTAL_LABEL.test(cell) || columns.has(index) || isRepeated(cell, index),
    )
  );
}

/** Where a report ends: the last lines that have one cell or no first cell, and the line before them. */
function footerOf(lines: Line[], firstColumn: number): Set<Line> {
  const ending = lines.slice(1).slice(-FOOTER_LINES);
  const start = ending.findLastIndex(({ cells }) => cells[firstColumn] && cells.filter(Boolean).length > 1);
  return new Set(ending.slice(Math.max(start, 0)));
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
  if (!first || !second) return new Set();

  const firstColumn = header.cells.findIndex(Boolean);
  const footer = footerOf(lines, firstColumn);
  // Each line that may be totals, with the last line above it that is surely data.
  const candidates = new Map<Line, Line | undefined>();
  let lastData: Line | undefined;
  let fullColumns = header.cells.flatMap((name, index) => (name ? [index] : []));
  for (const line of lines) {
    await pace();
    if (footer.has(line) || hasLabel(line) || isBareFigures(line, firstColumn)) {
      candidates.set(line, lastData);
    } else {
      lastData = line;
      fullColumns = fullColumns.filter((index) => line.cells[index]);
    }
  }
  if (!lastData) fullColumns = fullColumns.filter((index) => first.cells[index]);

  const matches = await matchSums(lines, new Set(candidates.keys()), pace);
  const isOnlyTotals = (line: Line) => holdsOnlyTotals(line, matches.get(line)!, candidates.get(line));
  // If other rows of bare figures are not totals, then such a row's shape proves nothing.
  const hasBareData = [...candidates.keys()].some(
    (line) => isBareFigures(line, firstColumn) && !isOnlyTotals(line),
  );
  const found = new Set<Line>();
  const doubtful = isUnits(first, second) ? [first] : [];
  for (const [line, { terms: summed, isNear }] of matches) {
    const gaps = fullColumns.filter((index) => !line.cells[index]).length;
    const isMostlyEmpty =
      gaps > 0 && gaps * 2 >= fullColumns.length && (gaps > 1 || !line.cells[firstColumn]);
    const isLabelled = hasLabel(line) || (isMostlyEmpty && summed > 0 && isBareFigures(line, firstColumn));
    if (isLabelled && gaps && isOnlyTotals(line) && (hasLabel(line) || !hasBareData)) found.add(line);
    else if (
      (isLabelled && (gaps || isNear)) ||
      (footer.has(line) && gaps && summed > 1) ||
      summed >= CONVINCING_SUM ||
      (footer.has(line) && isMostlyEmpty)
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
  return totals === 'keep' ? found : new Set([...found, ...doubtful]);
}
