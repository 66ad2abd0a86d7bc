import { clock } from '@/lib/core/clock';
import { rulesOf } from '@/lib/core/recovery';
import { withFreshRouting } from '@/lib/engine/catalog/route-run';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { parseFailure } from '@/lib/features/monitor';
import { actOnRuns } from './act-on-runs';
import { markDescendants } from './mark-descendants';
import { paceRecovery } from './pace';
import { readQueuedIds } from './queries/items';
import {
  changeStatus,
  finishIfNonePending,
  type Job,
  MOST_AT_ONCE,
  queueReadyParents,
  readRelapseError,
  saveProgress,
  takeTurn,
} from './queries/jobs';
import { routeSuccessors } from './start-over';

function nextMove({ request, progress, queued, issued, fullLoops, relapsed, failed }: Job) {
  // What sends nothing is held back only by the engine's own pace.
  if (!rulesOf(request).sends) {
    return { pace: null, issue: Math.max(0, MOST_AT_ONCE - Math.floor(issued / 5)), pause: false };
  }
  const cured = progress.acted - issued - relapsed - failed;
  // A slot in a loop can take days to come free, which must not hold up the recovery's other runs.
  const underWay = issued - fullLoops.length;
  return paceRecovery(progress.pace, { queued, issued: underWay, cured, relapsed, failed }, clock.now());
}

const KEY_LOST =
  'What it was given is encrypted under a secret key that has been lost. Abort it, and give that again';

async function describeRelapses({ db }: Context, job: Job): Promise<string> {
  const error = await readRelapseError(db, job.id);
  const cause = error ? `: ${parseFailure(error).message.replaceAll('\0', '')}` : '';
  return `${job.relapsed} runs failed again${cause}`;
}

async function pause({ db }: Context, job: Job, pausedReason: string): Promise<void> {
  await db.transaction(async (sql) => {
    if (!(await takeTurn(sql, job))) return;
    await changeStatus(sql, job.id, { from: ['RUNNING'], to: 'PAUSED', pausedReason });
    await recordAudit(sql, {
      actor: ACTORS.seawall,
      action: 'recovery.pause',
      subject: job.id,
      subjectName: job.name,
      reason: pausedReason,
    });
  });
}

/** Gives the next of the recovery's runs their turn. Answers whether there may soon be more to do. */
async function issueRuns(context: Context, job: Job): Promise<boolean> {
  const { db, catalog, engine } = context;
  const isBusy = job.queued + job.issued - job.fullLoops.length > 0;
  if (job.queued + job.issued === 0 && !job.hasParents && !job.hasPassed)
    await finishIfNonePending(db, job.id);
  if (job.status !== 'RUNNING') return false;
  // Its `input` or `output` may hold a credential, so the request is stored masked.
  const vault = catalog.newVault();
  job.request = vault.open(job.request);
  if (vault.hasLostOriginals) return pause(context, job, KEY_LOST).then(() => false);
  if (job.queued === 0) return (job.hasParents && (await queueReadyParents(db, job.id))) || isBusy;

  const move = nextMove(job);
  if (move.pause) return pause(context, job, await describeRelapses(context, job)).then(() => false);
  if (move.issue === 0) return true;
  const queuedIds = await readQueuedIds(db, job, move.issue);
  await withFreshRouting(catalog, async () => {
    const { request } = job;
    const successors =
      request.action === 'start_over' ? await routeSuccessors(context, request, queuedIds) : undefined;
    const ids = successors?.size ? [...successors.keys()] : queuedIds;
    await db.transaction(async (sql) => {
      if (!(await takeTurn(sql, job))) return;
      const acted = job.progress.acted + (await actOnRuns({ context, sql, job, successors }, ids));
      await saveProgress(sql, job.id, { acted, pace: move.pace });
    });
  });
  engine.wake();
  return true;
}

/** One turn of a recovery, which any worker may take. Answers whether it is worth another soon. */
export async function advanceJob(context: Context, job: Job): Promise<boolean> {
  const isBusy = await issueRuns(context, job);
  const mayHaveAbandoned = job.queued > 0 && isBusy && rulesOf(job.request).abandons !== 'none';
  if (job.isMarking || mayHaveAbandoned) await markDescendants(context, job);
  return isBusy || job.isMarking;
}
