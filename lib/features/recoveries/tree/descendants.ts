import type { Sql } from '@/lib/db/database';

/**
 * The body of a recursive query named `below(id, top_id)`: every run under those in the subquery `tops(id, loop)`,
 * at any depth and through any status. A top whose `loop` is not null gives only the children of that vertex.
 * `offset 0` keeps the planner from turning the index lookups into a scan of the table.
 */
export const descendantsSql = (tops: string) => `below(id, top_id) as (
  select c.id, t.id from (${tops}) as t(id, loop),
    lateral (select id from run where parent_id = t.id and parent_vertex = coalesce(t.loop, parent_vertex) offset 0) c
  union all
  select c.id, b.top_id from below b, lateral (select id from run where parent_id = b.id offset 0) c
)`;

/** Over `run r`: a run `d` below it meets `condition`. */
export const anyDescendant = (condition: string) => `exists (
  with recursive ${descendantsSql('select r.id, null::text')}
  select from below b, lateral (select from run d where d.id = b.id and (${condition}) offset 0) found)`;

/** The child is one that its red parent failed on: of a failed loop or, once the parent is being undone, in undo. */
export const holdsUp = (child: string, parent: string) => `case ${parent}.phase
  when 'undo' then ${child}.phase = 'undo' else ${child}.parent_vertex = any(${parent}.failed_vertices) end`;

/** Over `run r`: the failed step that a `continue` goes past has children. `vertex` is the one that it names, or null. */
export const passesLoopSql = (vertex: string) => `(select true from run
  where parent_id = r.id and parent_vertex = coalesce(${vertex}::text, r.failed_vertices[1]) limit 1) is not null`;

export async function passesLoop(sql: Sql, id: string, vertex: string | undefined): Promise<boolean> {
  const query = `select from run r where id = $1 and status = 'FAILED' and ${passesLoopSql('$2')}`;
  return (await sql.query(query, [id, vertex ?? null])).length > 0;
}
