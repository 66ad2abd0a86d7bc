import { insertRuns } from '@/lib/db/engine/insert-runs';
import type { Context } from '../context';
import { type RoutedRun, routeRun, type RunRequest, withFreshRouting } from './route-run';

export interface BatchRequest extends Pick<RunRequest, 'workflow'> {
  runs: Pick<RunRequest, 'input' | 'key'>[];
}

/** All or none. A known key gives the id of the run that has it. */
export async function startBatch(
  { catalog, db, engine }: Context,
  { workflow, runs }: BatchRequest,
): Promise<string[]> {
  db.requireSpace();
  const ids = await withFreshRouting(catalog, async () => {
    await catalog.routing(workflow);
    const routed: RoutedRun[] = [];
    for (const [index, { input, key }] of runs.entries()) {
      routed.push(
        await routeRun(catalog, { workflow, trigger: 'batch', input, key }, ['runs', index, 'input']),
      );
    }
    return insertRuns(db, routed);
  });
  engine.wake();
  return ids;
}
