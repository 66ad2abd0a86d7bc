import { INDEX_ORDER_ONLY } from '@/lib/db/plans';
import { routine } from '@/lib/db/routine';
import type { BackgroundJob } from './background-job';

/** True from a run's start or end until the counts have been brought up to date. */
export const RUNS_HAVE_CHANGED = 'exists (select from run_count_change)';

/** Names the jobs that may have work, in one round trip with a cached plan. */
export function pendingWorkCheck(jobs: BackgroundJob[]) {
  const names = jobs.flatMap(({ name, pendingWork }) =>
    pendingWork ? `case when ${pendingWork} then '${name}' end` : [],
  );
  return routine<{ jobs: string[] }>({
    name: 'find_pending_work',
    args: 'out jobs text[]',
    returns: 'text[]',
    settings: INDEX_ORDER_ONLY,
    body: `begin jobs := array_remove(array[${names.join(',\n')}], null); end`,
  });
}
