import { clock } from '@/lib/core/clock';
import type { Sql } from '@/lib/db/database';
import { findRunStatuses } from '../claims/load-runs';
import type { ActiveRun } from './active-run';

type Wake = (endedHere?: ActiveRun) => void;

/** Callers that wait for a run to end. */
export class EndWaiters {
  private readonly waiting = new Map<string, Wake[]>();

  /** Resolves with the run if it ended in this worker. */
  wait(id: string, waitMs: number): Promise<ActiveRun | undefined> {
    return new Promise((resolve) => {
      const wake: Wake = (run) => {
        clock.clearTimeout(timer);
        resolve(run);
      };
      const timer = clock.setTimeout(() => {
        const others = this.waiting.get(id)?.filter((other) => other !== wake) ?? [];
        if (others.length > 0) this.waiting.set(id, others);
        else this.waiting.delete(id);
        resolve(undefined);
      }, waitMs);
      this.waiting.set(id, [...(this.waiting.get(id) ?? []), wake]);
    });
  }

  ended(id: string, endedHere?: ActiveRun): void {
    const wakes = this.waiting.get(id);
    if (!wakes) return;
    this.waiting.delete(id);
    for (const wake of wakes.splice(0)) wake(endedHere);
  }

  /** Finds the runs that ended in other workers. */
  async poll(sql: Sql, isActive: (id: string) => boolean): Promise<void> {
    const ids = [...this.waiting.keys()].filter((id) => !isActive(id));
    if (ids.length === 0) return;
    for (const [id, status] of await findRunStatuses(sql, ids)) if (status !== 'RUNNING') this.ended(id);
  }

  wakeAll(): void {
    for (const id of this.waiting.keys()) this.ended(id);
  }
}
