import type { Feature } from '@/lib/features/feature';
import { indexRuns } from './jobs';
import { monitorRoutes } from './routes';

export { countRunsBy } from './queries/count-runs';
export { asksWhatRunsWaitFor, runFilterSql } from './queries/filter';
export { findRunIds } from './queries/find-run-ids';
export { expireSearchIndex } from './search/search-index';
export { sumBy, totals } from './sums';

export const monitor: Feature = { routes: monitorRoutes, jobs: (context) => [indexRuns(context)] };
