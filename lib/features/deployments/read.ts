import type { Deployment } from '@/lib/contracts/deployments';
import {
  currentPeriod,
  currentVisit,
  finished,
  refusedIn,
  total,
  type Period,
} from '@/lib/core/deploy/periods';
import { isActive, percentAt } from '@/lib/core/deploy/plan';
import { isId } from '@/lib/core/id';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';
import { pageOf, type PageQuery } from '@/lib/features/page-of';
import { findWorkflow } from '@/lib/features/workflows';
import {
  lockDeployments,
  selectDeployment,
  selectDeployments,
  type StoredDeployment,
} from './queries/deployments';

async function findDeployment(sql: Sql, id: string): Promise<StoredDeployment> {
  const found = isId(id) && (await selectDeployment(sql, id));
  if (!found) throw new Problem(404, `There is no deployment ${id}`);
  return found;
}

export async function lockDeployment(sql: Sql, id: string): Promise<StoredDeployment> {
  if (isId(id)) await lockDeployments(sql, { id });
  return findDeployment(sql, id);
}

export const canRollBack = ({ status, isNewest }: StoredDeployment) => status !== 'ROLLED_BACK' && isNewest;

const sides = (periods: Period[]) => ({
  live: total(periods, 'live'),
  candidate: total(periods, 'candidate'),
});

export function toDeployment(stored: StoredDeployment): Deployment {
  const { id, runId, workflow, version, previousVersion, actor, createdAt, endedAt } = stored;
  const { status, reason, plan, pausedReason } = stored;
  const { periods, refusedRunId = null } = stored.progress;
  const { stage } = currentPeriod(periods);
  const visit = currentVisit(periods);
  return {
    ...withIsoTimes({ id, runId, workflow, version, previousVersion, actor, createdAt, endedAt }),
    status: pausedReason === null ? status : 'PAUSED',
    percent: isActive(status) ? percentAt(plan, stage) : status === 'PROMOTED' ? 100 : 0,
    reason: pausedReason ?? reason,
    ...plan,
    stage,
    stageProgress: {
      since: new Date(visit[0].from).toISOString(),
      finishedRuns: finished(total(visit, 'candidate')),
    },
    evidence: {
      ...sides(periods),
      byStage: plan.stages.map((_, index) => sides(periods.filter((period) => period.stage === index))),
      refusedInputs: refusedIn(periods),
      refusedRunId,
    },
    canRollBack: canRollBack(stored),
  };
}

export async function getDeployment({ db }: Context, id: string): Promise<Deployment> {
  return toDeployment(await findDeployment(db, id));
}

export async function listDeployments({ db }: Context, name: string, page: PageQuery) {
  await findWorkflow(db, name);
  const rows = await selectDeployments(db, name, page.limit + 1, page.cursor);
  return pageOf(rows.map(toDeployment), page.limit, ({ id }) => id);
}
