import { Problem } from '@/lib/core/problem';

const TOTAL_LABEL = /^((grand |sub-? ?)?total(s|e|es|t)?|totaal|sum|summe|gesamt):?$/i;
export const HEADER_RULE = 'The first line must name the columns, with no title or note above it';

export interface Line {
  number: number;
  cells: string[];
}

function refuseMisshapen({ number, cells }: Line, header: Line, delimiter: string, width: number): void {
  const stray = cells.findIndex((cell, index) => cell && !header.cells[index]?.trim());
  if (stray >= 0) {
    const fault = `Line ${number} has a value in column ${stray + 1}, which line ${header.number} does not name`;
    const wayOut =
      header.cells.length === 1
        ? `. If the file has one column, add "sep=${delimiter === ',' ? ';' : ','}" as its first line`
        : '';
    throw new Problem(400, `${fault}. ${HEADER_RULE}, and ${quotingRule(delimiter)}${wayOut}`);
  }
  if (cells.length < width) {
    throw new Problem(
      400,
      `Line ${number} has ${cells.length} of the ${width} cells that line ${header.number} names`,
    );
  }
  if (header.cells.every((cell, index) => cell === (cells[index] ?? ''))) {
    throw new Problem(400, `Line ${number} repeats the names of the columns; remove it`);
  }
}

const quotingRule = (delimiter: string) => `a cell that holds "${delimiter}" must be in quotes`;

/**
 * A delimiter in an unquoted cell moves the cells after it along. Where the last was empty, the row just seems to
 * end in a spare delimiter. So spare ones pass only if every row has as many, and not every row looks like a number
 * that was split at its thousands.
 */
function refuseShifted(lines: Line[], header: Line, delimiter: string, width: number): void {
  const splitsNumber = ({ cells }: Line) =>
    delimiter === ',' &&
    cells.some((cell, index) => /^\W*\d{1,3}$/.test(cell) && /^\d{3}(\.\d+)?$/.test(cells[index + 1] ?? ''));
  const most = lines.every(splitsNumber) ? width : Math.min(...lines.map(({ cells }) => cells.length));
  const shifted = lines.find(({ cells }) => cells.length > most);
  if (!shifted) return;
  const fault = `Line ${shifted.number} has ${shifted.cells.length} cells, and line ${header.number} names ${width}`;
  throw new Problem(
    400,
    `${fault}: ${quotingRule(delimiter)}, or else the row ends in a "${delimiter}" too many`,
  );
}

const hasDigit = (cell = '') => /\d/.test(cell);

/** A report's totals and units are not data, and a run for the totals would pay everything a second time. */
function refuseReportRows(lines: Line[]): void {
  const total = lines.find(({ cells }) => {
    const [label = '', ...figures] = cells.filter(Boolean);
    return TOTAL_LABEL.test(label) && figures.length > 0 && figures.every(hasDigit);
  });
  if (total) throw new Problem(400, `Line ${total.number} looks like a row of totals; remove it`);
  const [first, second] = lines;
  const isUnit = (cell: string, index: number) =>
    !hasDigit(cell) && /^-?[\d.,]+$/.test(second?.cells[index] ?? '');
  if (first?.cells.includes('') && first.cells.every((cell, index) => !cell || isUnit(cell, index))) {
    throw new Problem(400, `Line ${first.number} looks like a row of units; remove it`);
  }
}

/** Throws a Problem for a line that is not a row of the table that `header` begins. */
export function checkShape(header: Line, lines: Line[], delimiter: string): void {
  const width = header.cells.findLastIndex((cell) => cell.trim()) + 1;
  refuseReportRows(lines);
  for (const line of lines) refuseMisshapen(line, header, delimiter, width);
  refuseShifted(lines, header, delimiter, width);
}
