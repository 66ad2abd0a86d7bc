import type { Feature } from '@/lib/features/feature';
import { indexRuns } from './jobs';
import { monitorRoutes } from './routes';

export { countRunsBy, countRunsOverTime } from './queries/count-runs';
export { asksWhatRunsWaitFor, firstRunIdAt, runFilterSql } from './queries/filter';
export { findRunIds } from './queries/find-run-ids';
export { parseFailure } from '@/lib/core/failure';
export { expireSketches } from './search/sketch-runs';
export { sumBy, totals } from './sums';

export const monitor: Feature = { routes: monitorRoutes, jobs: (context) => [indexRuns(context)] };
