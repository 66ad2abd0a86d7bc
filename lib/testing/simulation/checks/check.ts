import type { History } from '../history';

export interface Check {
  name: string;
  /** Gives one verdict for each thing that it looked at: what is wrong with it, or false. */
  judge(history: History): Iterable<string | false> | AsyncIterable<string | false>;
}
