import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { liveGraph } from '@/lib/features/workflows';
import { setSchedulePaused, type ScheduleKey } from './queries/schedules';
import { syncSchedules } from './sync-schedules';

export async function pauseSchedule(
  context: Context,
  key: ScheduleKey,
  paused: boolean,
  actor: string,
): Promise<void> {
  const { workflow, name } = key;
  const trigger = (await liveGraph(context.catalog, workflow)).triggers.get(name);
  const absent = () => new Problem(404, `The live version of ${workflow} has no schedule named "${name}"`);
  if (trigger?.type !== 'cron') throw absent();
  await syncSchedules(context, workflow);
  await context.db.transaction(async (sql) => {
    const changed = await setSchedulePaused(
      sql,
      key,
      paused,
      trigger.schedule.nextAfter(new Date(clock.now())),
    );
    // This process may not yet know which version is live.
    if (changed === undefined) throw absent();
    if (!changed) return;
    const action = paused ? 'schedule.pause' : 'schedule.resume';
    await recordAudit(sql, { actor, action, subject: workflow, detail: { trigger: name } });
  });
}
