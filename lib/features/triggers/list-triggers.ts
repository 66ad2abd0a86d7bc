import { API_BASE } from '@/lib/contracts/route';
import type { ScheduleView, WebhookView } from '@/lib/contracts/triggers';
import type { Context } from '@/lib/features/context';
import { verifierFor } from './receive-webhook';
import { syncSchedules } from './sync-schedules';

/** `origin` is where senders reach Seawall. */
export async function listTriggers(context: Context, workflow: string, origin: string) {
  const { db, catalog } = context;
  const { triggers } = await catalog.liveGraph(workflow);
  await syncSchedules(context, workflow);
  const stored = await db.prisma.schedule.findMany({ where: { workflow } });
  const schedules: ScheduleView[] = [];
  const webhooks: WebhookView[] = [];
  for (const [name, trigger] of triggers) {
    if (trigger.type === 'webhook') {
      const verifier = verifierFor(catalog, trigger.secret);
      const url = `${origin}${API_BASE}/webhooks/${workflow}/${name}`;
      webhooks.push({
        name,
        url,
        secret: trigger.secret,
        fault: typeof verifier === 'string' ? verifier : null,
      });
      continue;
    }
    const { cron, timezone, missed, overlap, schedule, misreading } = trigger;
    const {
      paused = false,
      nextAt,
      lastAt,
      lastResult,
      lastError = null,
      lastRunId = null,
    } = stored.find((row) => row.name === name) ?? {};
    schedules.push({
      name,
      cron,
      timezone,
      description: schedule.describe(),
      warning: misreading ? `Publish a new version. Its cron ${misreading.message}` : null,
      missed,
      overlap,
      paused,
      nextAt: nextAt && !paused && !misreading?.isCertain ? nextAt.toISOString() : null,
      last:
        lastAt && lastResult
          ? { at: lastAt.toISOString(), result: lastResult, error: lastError, runId: lastRunId }
          : null,
    });
  }
  return { schedules, webhooks };
}
