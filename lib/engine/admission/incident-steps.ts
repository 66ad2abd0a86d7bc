import type { Sql } from '@/lib/db/database';

export interface StepSuccess {
  destination: string;
  route: string;
  /** In milliseconds since 1970. */
  at: number;
}

export interface StepFailureReport extends StepSuccess {
  incident: string;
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
