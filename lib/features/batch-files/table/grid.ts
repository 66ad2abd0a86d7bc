import type { TableOptions } from '@/lib/contracts/table-file';
import type { Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Pace } from '@/lib/core/turns';
import { shorten } from '@/lib/core/words';

export interface ReadSettings extends TableOptions {
  /** The JSON Schema of one row. Its fields name the columns and give their types. */
  schema?: Json;
  /** A column that the file is expected to have, besides the schema's fields. */
  keyColumn?: string;
  maxRows: number;
  pace: Pace;
}

/** A line that is not empty. */
export interface Line {
  number: number;
  cells: string[];
  /** Which cells a workbook stores as numbers. Those have a decimal point whatever the locale. */
  isNumber?: boolean[];
}

/** The cells of a CSV file or of one sheet, before any of them has a meaning. */
export interface Grid {
  lines: Line[];
  /** Only CSV has one. */
  delimiter?: string;
}

/** How many lines of titles, notes and totals a file may have beyond its limit of rows. */
export const SPARE_LINES = 100;

export const placeOf = ({ delimiter }: Grid, { number }: Line) => `${delimiter ? 'line' : 'row'} ${number}`;

export const textOf = ({ cells }: Line) => shorten(cells.filter(Boolean).join(', '), 80);

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A refusal that the caller can settle by giving `option` one of `choices`. */
export function question(option: keyof TableOptions, message: string, choices: readonly string[]): Problem {
  return new Problem(400, message, [{ path: option, message, choices: [...choices] }]);
}
