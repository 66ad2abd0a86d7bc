import { z } from 'zod';
import { clock } from '@/lib/core/clock';
import { explain } from '@/lib/core/deploy/explain';
import { currentPeriod } from '@/lib/core/deploy/periods';
import { DEPLOY_WORKFLOW, isActive, LOOK_EVERY_MS, percentAt } from '@/lib/core/deploy/plan';
import { judge } from '@/lib/core/deploy/verdict';
import type { Json } from '@/lib/core/json';
import type { Sql } from '@/lib/db/database';
import type { Context } from '@/lib/features/context';
import type { TaskDecision } from '@/lib/steps/step';
import { countRuns } from './count-runs';
import { endDeployment } from './end';
import { moveProgress } from './progress';
import { updateDeployment, type StoredDeployment } from './queries/deployments';
import { readClock, writeRouting } from './queries/routing';
import { lockDeployment } from './read';

/** With a great many unfinished runs, looks are spaced out to keep their cost down. */
const RUNS_READ_PER_MS = 100;

const stageArgs = z.object({ id: z.string(), stage: z.number() });

/** Writes nothing when nothing has changed, so a deployment that waits for traffic costs no disk. */
async function look(sql: Sql, before: StoredDeployment) {
  const { plan, workflow, version, previousVersion } = before;
  const now = await readClock(sql);
  const { progress, changed, runsRead, pausedWaits } = await countRuns(sql, before, now);
  const { periods, baseline } = progress;
  const isPaused = before.pausedReason !== null;
  const verdict = judge({ plan, periods, usualRate: baseline.failureRate, pausedWaits, isPaused }, now);
  const { status, move } = verdict;
  const after = { ...before, progress, status, reason: explain(verdict, { ...before, pausedWaits }) };

  if (status === 'PROMOTED' || status === 'ROLLED_BACK') {
    const ended = await endDeployment(sql, after, { status, reason: after.reason, actor: DEPLOY_WORKFLOW });
    return { deployment: ended, rerouted: true, runsRead };
  }
  const rerouted = move === 'advance' || move === 'step_back';
  // The clock is read again, since a period must not end before a run that was just counted in it began.
  if (move) after.progress = moveProgress(progress, move, await readClock(sql));
  if (move && rerouted) {
    const candidate = { version, percent: percentAt(plan, currentPeriod(after.progress.periods).stage) };
    const since = await writeRouting(sql, workflow, { liveVersion: previousVersion, candidate });
    after.progress = moveProgress(progress, move, since);
  }
  if (changed || move || after.reason !== before.reason) await updateDeployment(sql, after);
  return { deployment: after, rerouted, runsRead };
}

/** The task behind a stage's vertex. All of its state is in the deployment's row, so it can be asked any time. */
export async function watchStage(context: Context, args: Json): Promise<TaskDecision> {
  const { id, stage } = stageArgs.parse(args);
  const { deployment, rerouted, runsRead } = await context.db.transaction(async (sql) => {
    const found = await lockDeployment(sql, id);
    return isActive(found.status) ? look(sql, found) : { deployment: found, rerouted: false, runsRead: 0 };
  });
  if (rerouted) await context.catalog.refresh();

  const { status, reason, progress } = deployment;
  if (progress.periods.some((period) => period.stage > stage)) {
    return { type: 'done', output: { status: 'PASSED', reason } };
  }
  if (!isActive(status)) return { type: 'done', output: { status, reason } };
  const restMs = Math.max(LOOK_EVERY_MS, Math.round(runsRead / RUNS_READ_PER_MS));
  return { type: 'sleep', until: clock.now() + restMs };
}
