import { MIB } from '../limits';

/** A unit is about one operator, or 16 characters of text. All of them take a few tenths of a second. */
export const MAX_COST = 5_000_000;
const MAX_RESULT_BYTES = 16 * MIB;

/** Unlike a fault, this is never absorbed by `||`, `&&`, `all` or `exists`. */
export class OverLimit extends Error {}

// Evaluation is synchronous, so one meter serves the process.
let cost = 0;
let resultBytes = 0;

export function resetMeter(): void {
  cost = 0;
  resultBytes = 0;
}

export const costSoFar = () => cost;

export function spend(units: number): void {
  if ((cost += units) > MAX_COST) throw new OverLimit(`it is past the cost limit of ${MAX_COST} operations`);
}

export function spendOnText(length: number): void {
  spend(length / 16);
}

export function addToResult(bytes: number): void {
  if ((resultBytes += bytes) > MAX_RESULT_BYTES) {
    throw new OverLimit(`its result is past the size limit of ${MAX_RESULT_BYTES / MIB} MiB`);
  }
}
