import { clock } from '@/lib/core/clock';
import { estimateStages, type Estimate, type StagePlan } from '@/lib/core/deploy/estimate';
import { DAY_MS, HOUR_MS } from '@/lib/core/time-spans';
import type { Context } from '@/lib/features/context';
import { findWorkflow } from '@/lib/features/workflows';
import { countRecentRuns } from './queries/traffic';

export async function estimateDeployment(
  { db }: Context,
  workflow: string,
  plan: StagePlan,
): Promise<Estimate> {
  await findWorkflow(db, workflow);
  const { runs, since } = await countRecentRuns(db.reports, workflow);
  // A few trial runs in a new workflow's first minute must not pass for steady traffic.
  const spanMs = Math.max(HOUR_MS, clock.now() - since.getTime());
  return estimateStages(plan, (runs * DAY_MS) / spanMs);
}
