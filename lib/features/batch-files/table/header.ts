import { Problem } from '@/lib/core/problem';
import { fieldsOf } from './cell-types';
import {
  capitalize,
  type Grid,
  type Line,
  placeOf,
  question,
  type ReadSettings,
  SPARE_LINES,
  textOf,
} from './grid';

const LINES_OFFERED = 10;
/** A longer cell is not a name, and is not worth comparing. */
const LONGEST_NAME = 500;

/** `Customer ID` is the schema's `customerId`. */
export const loosely = (name: string) =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');

/** The names by which a header is recognised, each written loosely. */
export function knownNamesOf({ schema, keyColumn }: ReadSettings): Set<string> {
  return new Set([...fieldsOf(schema).keys(), ...(keyColumn ? [keyColumn] : [])].map(loosely));
}

export function countNames(cells: string[], known: Set<string>): number {
  const names = cells.filter((cell) => cell && cell.length <= LONGEST_NAME).map(loosely);
  return new Set(names.filter((name) => known.has(name))).size;
}

const countFilled = ({ cells }: Line) => cells.filter(Boolean).length;

/** The first line with the most known names. A single name among other cells may be data, unless only titles precede it. */
export function headerByNames(lines: Line[], known: Set<string>): Line | undefined {
  const counts = lines.slice(0, SPARE_LINES).map(({ cells }) => countNames(cells, known));
  const most = Math.max(0, ...counts);
  const index = counts.indexOf(most);
  const line = lines[index];
  if (!most || !line) return undefined;
  const width = countFilled(line);
  const isSure =
    most > 1 || width === 1 || lines.slice(0, index).every((above) => countFilled(above) < width);
  return isSure ? line : undefined;
}

export function askForHeader({ lines }: Grid, fault: string): Problem {
  const numbers = lines.slice(0, LINES_OFFERED).map(({ number }) => String(number));
  return question('headerLine', fault, numbers);
}

/** A year is the only number that commonly names a column, and then beside names that are words. */
function findFigure({ cells }: Line): string | undefined {
  const others = cells.filter((cell) => !/^(19|20)\d\d$/.test(cell));
  const isFigure = (cell: string) => /^[+-]?\d+[.,]?\d*$/.test(cell);
  const hasOnlyWords = others.some(Boolean) && !others.some((cell) => /[\d@]/.test(cell));
  return hasOnlyWords ? undefined : cells.find(isFigure);
}

/** The line that the caller named, or the one that matches the schema, or else the first. */
export function findHeader(grid: Grid, settings: ReadSettings): Line | undefined {
  const { lines } = grid;
  const [first] = lines;
  if (!first) return undefined;
  if (settings.headerLine) {
    const named = lines.find(({ number }) => number === settings.headerLine);
    if (named) return named;
    throw askForHeader(grid, `Line ${settings.headerLine} is empty, so it cannot name the columns`);
  }
  const matching = headerByNames(lines, knownNamesOf(settings));
  if (matching) return matching;
  const figure = findFigure(first);
  if (!figure) return first;
  const fault = `${capitalize(placeOf(grid, first))} (${textOf(first)}) looks like data, because of "${figure}"`;
  throw askForHeader(grid, `${fault}. Add a line that names the columns, or say which line does`);
}
