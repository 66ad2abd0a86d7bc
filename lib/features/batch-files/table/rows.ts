import type { TableSummary } from '@/lib/contracts/table-file';
import type { Json } from '@/lib/core/json';
import { Problem, type Issue } from '@/lib/core/problem';
import { formatCount } from '@/lib/core/words';

export interface Row {
  /** As a person finds it in the file: `line 3`, in a workbook `row 3`, and in a JSON list `item 2`. */
  place: string;
  input: Json;
  /** Cells that could not be read, by field. */
  issues: Issue[];
}

export interface Rows {
  columns: string[];
  rows: Row[];
}

export interface Table extends Rows, TableSummary {
  /** The same rows again, for each way to read their cells that these schemas add. */
  otherReadings(schemas: Json[]): Promise<Rows[]>;
}

export function refuseTooManyRows(count: number, limit: number): void {
  if (count > limit) throw new Problem(413, `The file is past the limit of ${formatCount(limit)} rows`);
}
