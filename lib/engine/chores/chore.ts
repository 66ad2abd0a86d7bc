import type { WorkSign } from '@/lib/db/engine/work-signs';
import type { Context } from '@/lib/operations/context';

/** Every worker runs every chore, so each is idempotent or takes a transaction-level advisory lock. */
export interface Chore {
  name: string;
  /** The pause between the end of one turn and the start of the next. */
  everyMs: number;
  /** While this does not show, it has a turn only twice a minute. */
  sign?: WorkSign;
  /** `true` says that it left work, which counts as its sign. */
  run(context: Context): Promise<unknown>;
}
