import type { Logger } from 'pino';
import type { Run } from '@/lib/contracts/runs';
import type { Database } from '@/lib/db/database';
import type { Catalog } from './catalog';
import type { Retention } from './retention/retention';
import type { LongJournals } from './runs/long-journals';
import type { RoutedRun } from './runs/route-run';

export interface EngineStats {
  heldRuns: number;
  commits: number;
  /** By status, since this process started. */
  endedRuns: Record<string, number>;
}

/** What operations may ask of this process's engine. */
export interface EnginePort {
  /**
   * Stores a run and begins it in the same commit. Answers with the run as it is then or, if it ends here
   * within `waitMs`, as it ended; `stored` if it must be read from the database. Throws StaleRouting.
   */
  start(run: RoutedRun, waitMs: number): Promise<Run | 'stored' | 'duplicate'>;
  /** Resolves when the run is no longer RUNNING, on any worker, or after `waitMs`. */
  waitForEnd(id: string, waitMs: number): Promise<void>;
  /** A hint that there are new runs or new mail in the database. */
  wake(): void;
  /** Runs a chore now rather than at its next turn. */
  runChoreSoon(name: string): void;
  /** Resolves once a new recovery has had its first turn, so that a Cancel holds by the time it is answered. */
  beginRecovery(id: string): Promise<void>;
  /** Resolves once the destinations' stored controls hold in this process. */
  syncDestinations(): Promise<void>;
  /** Why runs are not moving in this process. Undefined while all is well. */
  trouble(): string | undefined;
  stats(): EngineStats;
  /** Lets calls in flight finish, records them, and hands every run back. */
  stop(): Promise<void>;
}

export interface Context {
  db: Database;
  catalog: Catalog;
  engine: EnginePort;
  log: Logger;
  secretKey: Buffer;
  retention: Retention;
  longJournals: LongJournals;
  /**
   * Present for a request with an `Idempotency-Key`. Its `db.transaction` then runs once for that key, and a repeat
   * gets the first one's result. So make the change in one transaction, and return from it whatever it creates.
   */
  idempotency?: {
    /** Call it before an effect outside the database, in place of a transaction. It throws in a repeat. */
    claim(): Promise<void>;
  };
}
