import type { Feature } from '@/lib/features/feature';
import { indexRuns } from './jobs';
import { monitorRoutes } from './routes';

export { countRunsBy } from './queries/count-runs';
export { firstRunIdAt, runFilterSql } from './queries/filter';
export { findRunIds } from './queries/find-run-ids';
export { parseFailure, RUN_HEADER_COLUMNS, type RunSummaryRow, toRunSummary } from './queries/summary';
export { tallySql } from './queries/tally';
export { asksWhatRunsWaitFor } from './queries/waits';
export { containsSql } from './search/search';
export { expireSketches } from './search/sketch-runs';
export { sumBy, totals } from './sums';

export const monitor: Feature = { routes: monitorRoutes, jobs: (context) => [indexRuns(context)] };
