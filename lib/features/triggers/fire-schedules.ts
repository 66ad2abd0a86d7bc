// A firing is claimed, then started under a key made of its time, then marked as started. Any worker finishes a
// claimed firing, and the key makes that one run, so a crash at any point neither loses nor repeats it.
import { ExpressionError } from '@/lib/core/expression/compiler';
import { formatTimestamp, nanosOf } from '@/lib/core/expression/nanoseconds';
import { Problem } from '@/lib/core/problem';
import type { CronTrigger } from '@/lib/core/triggers/compile-triggers';
import { decideFiring } from '@/lib/core/triggers/firing';
import type { Sql } from '@/lib/db/database';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { startRun } from '@/lib/features/runs';
import { claimFiring, listDue, type DueSchedule } from './queries';

const SKIPS: Record<string, string> = {
  overlapped: 'The previous run was still going',
  missed: 'It was over a minute late',
};

function recordSkip(sql: Sql, { workflow, name }: DueSchedule, at: Date, reason: string): Promise<void> {
  const detail = { trigger: name, scheduledAt: at };
  return recordAudit(sql, {
    actor: ACTORS.seawall,
    action: 'schedule.skip',
    subject: workflow,
    reason,
    detail,
  });
}

async function startFiring(
  context: Context,
  due: DueSchedule,
  trigger: CronTrigger,
  at: Date,
): Promise<void> {
  const outcome: { runId?: string; error?: string } = {};
  try {
    if (trigger.misreading?.isCertain) throw new Problem(400, `Its cron ${trigger.misreading.message}`);
    const key = `cron:${due.name}:${formatTimestamp(nanosOf(at))}`;
    const request = { workflow: due.workflow, trigger: 'cron', key, input: trigger.inputAt(at) };
    outcome.runId = (await startRun(context, request)).run.id;
  } catch (error) {
    const isForGood = error instanceof ExpressionError || (error instanceof Problem && error.status < 500);
    if (!isForGood) throw error;
    outcome.error = error.message.replaceAll('\0', '');
    context.log.warn(
      { workflow: due.workflow, trigger: due.name, reason: outcome.error },
      'a firing was refused',
    );
  }
  await context.db.transaction(async (sql) => {
    const { runId, error = null } = outcome;
    const { count } = await sql.prisma.schedule.updateMany({
      where: { workflow: due.workflow, name: due.name, lastAt: at, lastResult: 'starting' },
      data: { lastResult: runId ? 'started' : 'refused', lastRunId: runId, lastError: error },
    });
    if (count > 0 && error) await recordSkip(sql, due, at, error);
  });
}

async function fire(context: Context, due: DueSchedule): Promise<void> {
  const trigger = (await context.catalog.graph(due.workflow, due.version)).triggers.get(due.name);
  if (trigger?.type !== 'cron') return;
  if (due.lastResult === 'starting' && due.lastAt) return startFiring(context, due, trigger, due.lastAt);

  const firing = decideFiring(trigger, { ...due, dueAt: due.nextAt ?? due.now });
  const skip = SKIPS[firing.result];
  const claimed = await context.db.transaction(async (sql) => {
    const won = await claimFiring(sql, due, firing);
    if (won && skip) await recordSkip(sql, due, firing.at, skip);
    return won;
  });
  if (claimed && !skip) await startFiring(context, due, trigger, firing.at);
}

export async function fireSchedules(context: Context, now?: Date): Promise<void> {
  for (const due of await listDue(context.db, now)) {
    await fire(context, due).catch((error: unknown) =>
      context.log.warn(
        { err: error, workflow: due.workflow, trigger: due.name },
        'a firing will be tried again',
      ),
    );
  }
}
