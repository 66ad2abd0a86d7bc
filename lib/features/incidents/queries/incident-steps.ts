import { groupBy } from '@/lib/core/group-by';
import type { Sql } from '@/lib/db/database';
import { type FailingStep, FORGET_INCIDENT_MS } from '../failing-steps';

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
