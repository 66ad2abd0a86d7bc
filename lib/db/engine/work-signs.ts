import type { Sql } from '../database';
import { RETENTION_CUTOFF } from '../retention/setting';
import { routine } from '../routine';

const first = (from: string, order: string) => `(select true from ${from} order by ${order} limit 1)`;

/** Cheap signs that a chore may have work. One that shows in vain costs only that chore's turn. */
const WORK_SIGNS = {
  changedRuns: 'exists (select from run_count_change)',
  failedLoops: first(`run where status = 'FAILED' and kind = 'child_failed'`, 'id'),
  expiredRuns: first(
    `run where status <> 'RUNNING' and status <> 'FAILED' and ended_at < ${RETENTION_CUTOFF}`,
    'ended_at',
  ),
  openRecoveries: first('recovery where final_counts is null', 'id'),
  activeDeployments: 'exists (select from deployment where ended_at is null)',
  justEndedDeployments: `exists (select from deployment where counting_until > now() - interval '2 minutes')`,
  dueSchedules: `exists (select from schedule where last_result = 'starting' or (next_at <= now() and not paused))
    or exists (select from workflow w left join schedule_source o on o.workflow = w.name
               where o.version is distinct from w.live_version)`,
  alertChannels: 'exists (select from alert_channel)',
  dueAlerts: `exists (select from alert_delivery where status = 'PENDING' and due_at <= now())`,
  lateWorkers: `exists (select from worker where heartbeat_at < now() - interval '5 seconds')`,
};
export type WorkSign = keyof typeof WORK_SIGNS;

export const workSignsRoutine = routine<{ signs: WorkSign[] }>({
  name: 'find_work_signs',
  args: 'out signs text[]',
  returns: 'text[]',
  settings: { plan_cache_mode: 'force_generic_plan', enable_sort: 'off', jit: 'off' },
  body: `begin
    signs := array_remove(array[${Object.entries(WORK_SIGNS)
      .map(([name, shows]) => `case when ${shows} then '${name}' end`)
      .join(',\n')}], null);
  end`,
});

/** One call with a cached plan, where each chore's own look would be a round trip and a plan. */
export async function findWorkSigns(sql: Sql): Promise<WorkSign[]> {
  const [row] = await workSignsRoutine.call(sql);
  return row?.signs ?? [];
}
