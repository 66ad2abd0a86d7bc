import type { Sql } from '@/lib/db/database';
import {
  recordStepFailures,
  recordStepSuccesses,
  type StepFailureReport,
  type StepSuccess,
} from './incident-steps';

/**
 * Which steps have turned runs red in this worker, and which have succeeded, since it last told the database. They
 * are saved apart from the runs' commits, which would otherwise all wait for the same few rows during an outage.
 */
export class StepOutcomes {
  private readonly failures = new Map<string, StepFailureReport>();
  /** The time of the latest, by destination and then route. */
  private successes = new Map<string, Map<string, number>>();

  noteFailure(failure: StepFailureReport): void {
    this.failures.set(`${failure.incident} ${failure.route}`, failure);
  }

  noteSuccess(destination: string, route: string, at: number): void {
    let routes = this.successes.get(destination);
    if (!routes) this.successes.set(destination, (routes = new Map<string, number>()));
    routes.set(route, at);
  }

  async save(sql: Sql): Promise<void> {
    const failures = [...this.failures];
    const successes = [...this.successes].flatMap(([destination, routes]) =>
      Array.from(routes, ([route, at]): StepSuccess => ({ destination, route, at })),
    );
    this.successes = new Map();
    // A lost success only delays an all-clear, but a lost failure could bring a false one, so those stay until saved.
    if (failures.length > 0) await recordStepFailures(sql, [...this.failures.values()]);
    for (const [key, saved] of failures) if (this.failures.get(key) === saved) this.failures.delete(key);
    if (successes.length > 0) await recordStepSuccesses(sql, successes);
  }
}
