import { clock } from '@/lib/core/clock';
import { rulesOf } from '@/lib/core/recovery';
import type { Context } from '@/lib/features/context';
import { bringRuns } from './queries/items';
import { type Job, lockIdleJob } from './queries/jobs';
import { markNextDescendants, MOST_MARKED_AT_ONCE } from './tree/abandonments';

/**
 * Carries a recovery's action further down the trees that it has abandoned. What was abandoned stays so, and this
 * goes on even if the recovery is paused or aborted. A small tree is done in one call.
 */
export async function markDescendants({ db, engine }: Context, { id, request }: Job): Promise<void> {
  const rules = rulesOf(request);
  for (let count = 0; count < MOST_MARKED_AT_ONCE;) {
    const marked = await db.transaction(async (sql) => {
      const status = await lockIdleJob(sql, id);
      const ids = status && (await markNextDescendants(sql, id, rules, clock.now()));
      if (ids && rules.brings === 'all' && status !== 'ABORTED') await bringRuns(sql, id, request, ids);
      return ids;
    });
    if (!marked) break;
    count += marked.length;
    engine.wake();
  }
}
