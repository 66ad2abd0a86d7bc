import { hostname } from 'node:os';
import { clock } from '@/lib/core/clock';
import type { Sql } from '@/lib/db/database';
import { registerWorker } from './workers';

/** A worker that has not committed for this long loses its runs. */
export const LEASE_MS = 10_000;
export const HEARTBEAT_MS = 2000;
/** After an outage of the database, other workers get this long to renew their leases before they are dismissed. */
const GRACE_MS = 3000;

/** This worker's right to write, for as long as its row exists. */
export class Lease {
  workerId = 0;
  /** The number of the last commit that is known to be stored. */
  batch = 0;
  private renewedAt = -Infinity;
  private steadySince = Infinity;

  async acquire(sql: Sql): Promise<void> {
    const askedAt = clock.monotonic();
    this.workerId = await registerWorker(sql, `${hostname()}:${process.pid}`);
    this.batch = 0;
    this.renewedAt = this.steadySince = askedAt;
  }

  /** `askedAt` is when the commit was sent, which is no later than the database's own time for it. */
  renew(askedAt: number): void {
    this.batch++;
    if (askedAt - this.renewedAt > LEASE_MS / 2) this.steadySince = askedAt;
    this.renewedAt = askedAt;
  }

  get age(): number {
    return clock.monotonic() - this.renewedAt;
  }

  /** No other worker can have taken this worker's runs yet, with a margin for the send that follows. */
  get isValid(): boolean {
    return this.age < LEASE_MS - HEARTBEAT_MS;
  }

  get mayDismissOthers(): boolean {
    return this.isValid && clock.monotonic() - this.steadySince > GRACE_MS;
  }
}
