import type { FailingStep } from '@/lib/core/alerts/failing-steps';
import { FORGET_INCIDENT_MS } from '@/lib/core/alerts/follow-incidents';
import { groupBy } from '@/lib/core/group-by';
import type { Sql } from '../database';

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

/** By incident. It includes the steps of runs that have since been recovered. */
export async function selectFailingSteps(sql: Sql, incidents: string[]): Promise<Map<string, FailingStep[]>> {
  const rows = await sql.query<FailingStep & { incident: string }>(
    `select incident, route, extract(epoch from failed_at) * 1000 as "failedAt",
       extract(epoch from succeeded_at) * 1000 as "succeededAt"
     from incident_step where incident = any($1) order by route`,
    [incidents],
  );
  return groupBy(rows, ({ incident }) => incident);
}

/** Those that have had no red run for as long as alerts remember an incident. */
export async function deleteOldIncidentSteps(sql: Sql): Promise<void> {
  await sql.query(
    `delete from incident_step where (incident, route) in (
       select incident, route from incident_step step
       where failed_at < now() - $1 * interval '1 ms' and not exists (
         select from run where status = 'FAILED' and incident = step.incident and ended_at <= step.failed_at
       )
       for update skip locked
     )`,
    [FORGET_INCIDENT_MS],
  );
}
