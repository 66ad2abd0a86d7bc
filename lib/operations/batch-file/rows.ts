import type { Json } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import { Problem, type Issue } from '@/lib/core/problem';
import { formatCount } from '@/lib/core/words';

export interface Row {
  /** As a person finds it in the file: `line 3`, or in a JSON list `item 2`. */
  place: string;
  input: Json;
  /** Cells that could not be read, by field. */
  issues: Issue[];
}

export interface Rows {
  columns: string[];
  rows: Row[];
  /** For a CSV: the file again, for each way to read it that these input schemas add. */
  otherReadings?(schemas: Json[]): Iterable<Rows>;
}

export function refuseTooManyRows(count: number): void {
  if (count > LIMITS.batchRuns) {
    throw new Problem(413, `The file is past the limit of ${formatCount(LIMITS.batchRuns)} rows`);
  }
}
