import { Problem } from '@/lib/core/problem';
import { capitalize, type Grid, type Line, placeOf } from './grid';
import { askForHeader } from './header';

const quotingRule = (delimiter: string) => `a cell that holds "${delimiter}" must be in quotes`;

const widthOf = (header: Line) => header.cells.findLastIndex((cell) => cell.trim()) + 1;

function refuseUnnamed(grid: Grid, header: Line, line: Line, column: number): never {
  const { delimiter } = grid;
  const sentences = [
    `${capitalize(placeOf(grid, line))} has a value in column ${column}, which ${placeOf(grid, header)} does not name`,
    `If ${placeOf(grid, header)} is a title, say which line names the columns`,
  ];
  if (delimiter) sentences.push(capitalize(quotingRule(delimiter)));
  if (delimiter && header.cells.length === 1) {
    sentences.push(
      `If the file has one column, add "sep=${delimiter === ',' ? ';' : ','}" as its first line`,
    );
  }
  throw askForHeader(grid, sentences.join('. '));
}

/** Throws a Problem for a line that is not a row of the table that `header` begins. */
export function checkLine(grid: Grid, header: Line, line: Line): void {
  const { cells } = line;
  const stray = cells.findIndex((cell, index) => cell && !header.cells[index]?.trim());
  if (stray >= 0) refuseUnnamed(grid, header, line, stray + 1);
  if (grid.delimiter && cells.length < widthOf(header)) {
    throw new Problem(
      400,
      `Line ${line.number} has ${cells.length} of the ${widthOf(header)} cells that line ${header.number} names`,
    );
  }
  if (header.cells.every((cell, index) => cell === (cells[index] ?? ''))) {
    throw new Problem(400, `${capitalize(placeOf(grid, line))} repeats the names of the columns; remove it`);
  }
}

/**
 * A delimiter in an unquoted cell moves the cells after it along. Where the last was empty, the row just seems to
 * end in a spare delimiter. So spare ones pass only if every row has as many, and not every row looks like a number
 * that was split at its thousands.
 */
export function refuseShifted(lines: Line[], header: Line, delimiter: string): void {
  const width = widthOf(header);
  const splitsNumber = ({ cells }: Line) =>
    delimiter === ',' &&
    cells.some((cell, index) => /^\W*\d{1,3}$/.test(cell) && /^\d{3}(\.\d+)?$/.test(cells[index + 1] ?? ''));
  const fewest = lines.reduce((least, { cells }) => Math.min(least, cells.length), Infinity);
  const most = lines.every(splitsNumber) ? width : fewest;
  const shifted = lines.find(({ cells }) => cells.length > most);
  if (!shifted) return;
  const fault = `Line ${shifted.number} has ${shifted.cells.length} cells, and line ${header.number} names ${width}`;
  throw new Problem(
    400,
    `${fault}: ${quotingRule(delimiter)}, or else the row ends in a "${delimiter}" too many`,
  );
}
