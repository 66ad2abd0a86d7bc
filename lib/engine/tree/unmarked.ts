import { PLAN_FENCE } from '@/lib/db/plans';
import { beingUndone } from './conditions';

// A recovery marks an abandoned tree a slice at a time. The runs that it has yet to mark must already count as abandoned.

export const ANY_ABANDONMENT = 'exists (select from pending_abandonment)';

/** A query for those of the runs `ids` that an abandonment above them will cancel. */
export const awaitingCancel = (ids: string) => `
  select r.id from run r where r.id = any(${ids}) and r.parent_id is not null and not ${beingUndone('r')} and (
    with recursive above(id, vertex) as (
      select r.parent_id, r.parent_vertex
      union all
      select p.* from above a, lateral (select parent_id, parent_vertex from run where id = a.id ${PLAN_FENCE}) p
    )
    select true from above a, lateral (
      select from pending_abandonment where parent_id = a.id and coalesce(loop, a.vertex) = a.vertex ${PLAN_FENCE}) found
    limit 1)`;

/** Skip rules read the marks, so only an urgent action acts on a run while its tree is being marked. */
export const treeIsBeingMarked = (run: string) =>
  `((select true from pending_abandonment where root_id = coalesce(${run}.root_id, ${run}.id) limit 1) is not null)`;

export const hasAbandonments = (recoveryId: string) =>
  `((select true from pending_abandonment where recovery_id = ${recoveryId} limit 1) is not null)`;
