import type { ReactNode } from 'react';
import { Note } from '@/components/ui/note';
import { useApi } from '@/lib/client/hooks';
import { estimateDeployment } from '@/lib/contracts/deployments';
import { estimateStages, type Estimate, type StagePlan } from '@/lib/core/deploy/estimate';

/** How long stages take. Only the workflow's rate is fetched, so the estimate follows a form as one types. */
export function useEstimate(workflow: string, plan: StagePlan | undefined): Estimate | undefined {
  const { data } = useApi(estimateDeployment, { params: { name: workflow } }, { everyMs: 10_000 });
  return data && plan && estimateStages(plan, data.runsPerDay);
}

export function EstimateNote({ estimate, children }: { estimate: Estimate; children?: ReactNode }) {
  const { isSlow, message } = estimate;
  return (
    <Note tone={isSlow ? 'warning' : 'neutral'} title={isSlow && 'Too few runs for these stages'}>
      <p>{message}</p>
      {isSlow && children}
    </Note>
  );
}
