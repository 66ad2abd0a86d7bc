import type { Pace } from './turns';

/** Long work that yields wherever it can pause. It is written once, for callers that can wait and those that cannot. */
export type Stepwise<Result> = Generator<void, Result, void>;

export function atOnce<Result>(work: Stepwise<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

export async function paced<Result>(work: Stepwise<Result>, pace: Pace): Promise<Result> {
  for (;;) {
    const waiting = pace();
    if (waiting) await waiting;
    const step = work.next();
    if (step.done) return step.value;
  }
}
