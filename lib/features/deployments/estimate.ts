import { clock } from '@/lib/core/clock';
import { estimateStages, type Estimate, type StagePlan } from '@/lib/core/deploy/estimate';
import { DAY_MS, HOUR_MS } from '@/lib/core/time-spans';
import type { Context } from '@/lib/features/context';
import { countRunsBy } from '@/lib/features/monitor';
import { readRetention } from '@/lib/features/retention';
import { findWorkflow } from '@/lib/features/workflows';

/** Goes by the workflow's runs of the last week, or of as much of it as the workflow has existed and runs are kept. */
export async function estimateDeployment(
  { db }: Context,
  workflow: string,
  plan: StagePlan,
): Promise<Estimate> {
  await findWorkflow(db, workflow);
  const { _min: first } = await db.prisma.workflowVersion.aggregate({
    where: { workflow },
    _min: { publishedAt: true },
  });
  const days = Math.min(7, (await readRetention(db)).days ?? Infinity);
  const since = Math.max(first.publishedAt?.getTime() ?? 0, clock.now() - days * DAY_MS);
  const recent = { workflow: [workflow], from: new Date(since).toISOString() };
  const [{ runs = 0 } = {}] = await countRunsBy(db.reports, recent, ['workflow']);
  // A few trial runs in a new workflow's first minute must not pass for steady traffic.
  return estimateStages(plan, (runs * DAY_MS) / Math.max(HOUR_MS, clock.now() - since));
}
