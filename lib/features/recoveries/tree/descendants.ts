import { PLAN_FENCE } from '@/lib/db/plans';
import { beingUndone } from '@/lib/engine/tree/conditions';

/** The body of a recursive query named `below(id)`: every run under those that the subquery `tops` selects. */
export const descendantsSql = (tops: string) => `below(id) as (
  select c.id from (${tops}) as t(id), lateral (select id from run where parent_id = t.id ${PLAN_FENCE}) c
  union all
  select c.id from below b, lateral (select id from run where parent_id = b.id ${PLAN_FENCE}) c
)`;

/** Over `run r`: a run `d` below it meets `condition`. */
export const anyDescendant = (condition: string) => `exists (
  with recursive ${descendantsSql('select r.id')}
  select from below b, lateral (select from run d where d.id = b.id and (${condition}) ${PLAN_FENCE}) found)`;

/** The red parent failed on this child: one of a failed loop, or one that is being undone with the parent. */
export const holdsUp = (
  child: string,
  parent: string,
) => `case when ${beingUndone(parent)} then ${beingUndone(child)}
  else ${child}.parent_vertex = any(${parent}.failed_vertices) end`;
