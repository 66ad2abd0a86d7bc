import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import type { ScheduleKey } from './queries';
import { syncSchedules } from './sync-schedules';

export async function pauseSchedule(
  context: Context,
  key: ScheduleKey,
  paused: boolean,
  actor: string,
): Promise<void> {
  const { workflow, name } = key;
  const trigger = (await context.catalog.liveGraph(workflow)).triggers.get(name);
  const absent = () => new Problem(404, `The live version of ${workflow} has no schedule named "${name}"`);
  if (trigger?.type !== 'cron') throw absent();
  await syncSchedules(context, workflow);
  await context.db.transaction(async (sql) => {
    // An empty timing marks a schedule that the live version lacks.
    const live = { workflow, name, timing: { not: '' } };
    const { count } = await sql.prisma.schedule.updateMany({
      where: { ...live, paused: !paused },
      data: { paused, nextAt: trigger.schedule.nextAfter(new Date(clock.now())) },
    });
    if (count === 0) {
      // This process may not yet know which version is live.
      if (!(await sql.prisma.schedule.findFirst({ where: live }))) throw absent();
      return;
    }
    const action = paused ? 'schedule.pause' : 'schedule.resume';
    await recordAudit(sql, { actor, action, subject: workflow, detail: { trigger: name } });
  });
}
