import { clock } from '@/lib/core/clock';
import { estimateStages, type Estimate, type StagePlan } from '@/lib/core/deploy/estimate';
import { DAY_MS } from '@/lib/core/time-spans';
import { countRecentRuns } from '@/lib/db/deploy/traffic';
import type { Context } from '../context';
import { findWorkflow } from '../workflows/find';

export async function estimateDeployment(
  { db }: Context,
  workflow: string,
  plan: StagePlan,
): Promise<Estimate> {
  await findWorkflow(db, workflow);
  const { runs, since } = await countRecentRuns(db.reports, workflow);
  return estimateStages(plan, (runs * DAY_MS) / Math.max(1, clock.now() - since.getTime()));
}
