import { clock } from '@/lib/core/clock';
import { groupBy } from '@/lib/core/group-by';
import { Problem } from '@/lib/core/problem';
import { paceRecovery } from '@/lib/core/recovery-pace';
import { ACTORS, recordAudit } from '@/lib/db/audit';
import type { Sql } from '@/lib/db/database';
import { insertRuns, type NewRun } from '@/lib/db/engine/insert-runs';
import { resumeRuns } from '@/lib/db/engine/mail';
import {
  lockAndJudge,
  postCancels,
  readQueuedIds,
  retireRuns,
  setItemState,
} from '@/lib/db/recoveries/items';
import {
  changeStatus,
  finishIfNonePending,
  type Job,
  MOST_AT_ONCE,
  queueReadyParents,
  readRelapseError,
  saveProgress,
  takeTurn,
} from '@/lib/db/recoveries/jobs';
import { parseFailure } from '@/lib/db/runs/summary';
import type { Context } from '../context';
import { withFreshRouting } from '../runs/route-run';
import { retirePassedChildren } from './passed-children';
import { routeSuccessors } from './start-over';

type Successors = Map<string, NewRun | Problem>;

function nextMove({ request, progress, queued, issued, relapsed, failed }: Job) {
  // These send nothing, so only the engine's own pace holds them back.
  if (request.action === 'cancel' || request.mode === 'close') {
    return { pace: null, issue: Math.max(0, MOST_AT_ONCE - Math.floor(issued / 5)), pause: false };
  }
  const cured = progress.acted - issued - relapsed - failed;
  return paceRecovery(progress.pace, { queued, issued, cured, relapsed, failed }, clock.now());
}

async function act(
  { catalog }: Context,
  sql: Sql,
  job: Job,
  ids: string[],
  successors?: Successors,
): Promise<void> {
  const { action, mode, allowRepeat, vertex, output = null } = job.request;
  const at = clock.now();
  switch (action) {
    case 'retry':
    case 'undo':
      return resumeRuns(sql, ids, { type: action, at, allowRepeat });
    case 'resolve':
      if (mode === 'close') return retireRuns(sql, ids);
      await retirePassedChildren(sql, job, ids, catalog.settings.vars);
      return resumeRuns(sql, ids, { type: action, at, step: vertex, output });
    case 'cancel':
      return postCancels(sql, ids, { type: action, at });
    case 'start_over': {
      const runs = ids.map((id) => successors?.get(id) as NewRun);
      return retireRuns(sql, ids, await insertRuns(sql, runs));
    }
  }
}

/** Answers with the number of runs acted on. */
async function actOn(
  context: Context,
  sql: Sql,
  job: Job,
  ids: string[],
  successors?: Successors,
): Promise<number> {
  const { id, request } = job;
  const judged = await lockAndJudge(sql, id, request, ids);
  // Starting a parent over settles its descendants too, as their next turn will find.
  const outermost = successors ? Math.min(...judged.map(({ depth }) => depth)) : Infinity;
  const byReason = groupBy(
    judged,
    (run) => run.skipReason ?? (successors?.get(run.id) instanceof Problem ? 'invalid_input' : null),
  );
  for (const [reason, runs] of byReason) {
    if (reason)
      await setItemState(
        sql,
        id,
        runs.map((run) => run.id),
        'skipped',
        reason,
      );
  }
  const eligible = (byReason.get(null) ?? []).filter(({ depth }) => depth <= outermost).map((run) => run.id);
  if (eligible.length === 0) return 0;
  await act(context, sql, job, eligible, successors);
  await setItemState(sql, id, eligible, request.mode === 'close' ? 'succeeded' : 'issued');
  return eligible.length;
}

async function pause({ db }: Context, job: Job): Promise<void> {
  const error = await readRelapseError(db, job.id);
  const cause = error ? `: ${parseFailure(error).message.replaceAll('\0', '')}` : '';
  const pausedReason = `${job.relapsed} runs failed again${cause}`;
  await db.transaction(async (sql) => {
    if (!(await takeTurn(sql, job))) return;
    await changeStatus(sql, job.id, { from: ['RUNNING'], to: 'PAUSED', pausedReason });
    await recordAudit(sql, {
      actor: ACTORS.seawall,
      action: 'recovery.pause',
      subject: job.id,
      reason: pausedReason,
    });
  });
}

/** One turn of a recovery, which any worker may take. Answers whether it is worth another soon. */
export async function advanceJob(context: Context, job: Job): Promise<boolean> {
  const { db, catalog, engine } = context;
  const isBusy = job.queued + job.issued > 0;
  if (!isBusy && !job.hasParents && !job.hasPassed) await finishIfNonePending(db, job.id);
  if (job.status !== 'RUNNING') return false;
  if (job.hasParents && job.queued === 0) await queueReadyParents(db, job.id);
  if (job.queued === 0) return isBusy;

  const move = nextMove(job);
  if (move.pause) return pause(context, job).then(() => false);
  if (move.issue === 0) return true;
  const queuedIds = await readQueuedIds(db, job.id, move.issue);
  await withFreshRouting(catalog, async () => {
    const { request } = job;
    const successors =
      request.action === 'start_over' ? await routeSuccessors(context, request, queuedIds) : undefined;
    const ids = successors?.size ? [...successors.keys()] : queuedIds;
    await db.transaction(async (sql) => {
      if (!(await takeTurn(sql, job))) return;
      const acted = job.progress.acted + (await actOn(context, sql, job, ids, successors));
      await saveProgress(sql, job.id, { acted, pace: move.pace });
    });
  });
  engine.wake();
  return true;
}
