import type { Sql } from '@/lib/db/database';

interface StepSuccess {
  destination: string;
  route: string;
  /** In milliseconds since 1970. */
  at: number;
}

interface StepFailureReport extends StepSuccess {
  incident: string;
}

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

// Every statement locks rows in the order of the primary key, so that two workers cannot deadlock.

export async function recordStepFailures(sql: Sql, failures: StepFailureReport[]): Promise<void> {
  await sql.query(
    `insert into incident_step as step (incident, route, destination, failed_at)
     select incident, route, destination, to_timestamp(at / 1000)
     from json_to_recordset($1) as report(incident text, route text, destination text, at float8)
     order by incident, route
     on conflict (incident, route) do update set failed_at = greatest(step.failed_at, excluded.failed_at)`,
    [JSON.stringify(failures)],
  );
}

/** Writes nothing for a step that is in no incident. */
export async function recordStepSuccesses(sql: Sql, successes: StepSuccess[]): Promise<void> {
  await sql.query(
    `update incident_step step set succeeded_at = greatest(step.succeeded_at, found.at)
     from (
       select incident, route, to_timestamp(at / 1000) as at
       from json_to_recordset($1) as report(route text, destination text, at float8)
         join incident_step using (route, destination)
       order by incident, route for update of incident_step
     ) found
     where (step.incident, step.route) = (found.incident, found.route)`,
    [JSON.stringify(successes)],
  );
}
