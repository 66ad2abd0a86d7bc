import type { RecoveryPreview } from '@/lib/contracts/recoveries';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import type { Action } from '../actions/action';
import { NOT_YET_REACHED } from './items';
import { reachedRunsSql } from './selection';

// Recoveries can overlap. The first to reach a run acts on it, and overtakes the others.

/**
 * Call this after acting on the runs. Other recoveries that had yet to reach them skip them now, since a paused one
 * may never get there. A waiting parent is skipped only after its children, because its own ancestors wait for those
 * through it. A locked item is passed over: its recovery is being aborted, which skips it anyway.
 */
export async function skipOvertakenItems(sql: Sql, runIds: string[], exceptRecovery?: string): Promise<void> {
  for (let ids = runIds; ids.length > 0;) {
    const skipped = await sql.query<{ parentId: string | null }>(
      `with overtaken as (
         select i.recovery_id, i.run_id, r.parent_id from unnest($1::uuid[]) as acted(id),
           lateral (select generation, parent_id from run where id = acted.id ${PLAN_FENCE}) r,
           lateral (
             select recovery_id, run_id from recovery_item i
             where run_id = acted.id and recovery_id is distinct from $2 and ${NOT_YET_REACHED} and generation <> r.generation
               and (state = 'queued' or not exists (
                 select from run c, lateral (
                   select from recovery_item where run_id = c.id and recovery_id = i.recovery_id and ${NOT_YET_REACHED} ${PLAN_FENCE}) ci
                 where c.parent_id = i.run_id ${PLAN_FENCE}))
             for update skip locked) i
       )
       update recovery_item i set state = 'skipped', skip_reason = 'already_handled', acted_at = clock_timestamp()
       from overtaken o where i.run_id = any($1) and i.run_id = o.run_id and i.recovery_id = o.recovery_id
       returning o.parent_id as "parentId"`,
      [ids, exceptRecovery ?? null],
    );
    ids = [...new Set(skipped.flatMap(({ parentId }) => parentId ?? []))];
  }
}

/** The unfinished recoveries that have yet to reach some of the runs that this request would act on. */
export async function listOverlaps(sql: Sql, action: Action): Promise<RecoveryPreview['overlaps']> {
  const values: unknown[] = [];
  return sql.query(
    `select v.id, v.action, v.mode, v.status, v.actor, count(*)
     from recovery v join recovery_item i on i.recovery_id = v.id
       join ${reachedRunsSql(action, values)} r on r.id = i.run_id
     where v.final_counts is null and i.${NOT_YET_REACHED} and r.skip_reason is null
       and exists (select from recovery where final_counts is null)
     group by v.id order by v.id`,
    values,
  );
}
