import { UPGRADE_LANE_PREFIX } from '@/lib/core/run/known-events';
import type { Sql } from '../database';
import { routine } from '../routine';
import { FILL_FREE_SLOTS } from '../tree/loop-slots';
import { ANY_ABANDONMENT, awaitingCancel, CANCEL_MAIL } from '../tree/unmarked';
import { INDEX_PLANS_ONLY, probe } from './plans';

export interface ClaimRequest {
  workerId: number;
  dueBy: number;
  /** How many runs to take whose time comes by then. */
  due: number;
  /** How many to take from each destination's lane. */
  lanes: Map<string, number>;
  maxBytes: number;
  /** Also look for mail, for free slots in loops, and for lanes that have runs. */
  survey: boolean;
}

export interface Claim {
  /** Null once the worker has lost its lease. */
  epoch: number | null;
  ids: string[] | null;
  /** For each id, the lane whose turn it got. */
  turns: (string | null)[] | null;
  bytes: number | null;
  /** Runs that this worker already holds and that have mail. */
  mailed: string[] | null;
  lanes: string[] | null;
}

/** It answers with ids alone: a frozen worker that was sent large rows would keep the locks held. */
export const claimRoutine = routine<Claim>({
  name: 'claim_runs',
  args: `worker_id int, due_by float8, due_limit int, lane_names text[], lane_limits int[], max_bytes bigint,
    survey boolean, out epoch int, out ids uuid[], out turns text[], out bytes bigint, out mailed uuid[],
    out lanes text[]`,
  returns: 'record',
  settings: INDEX_PLANS_ONLY,
  body: `
begin
  perform from worker where id = worker_id for key share;
  if not found then return; end if;
  select c.epoch into epoch from catalog c where c.id = 1;

  if survey then ${FILL_FREE_SLOTS} end if;

  if survey and exists (select from mail where not dormant) then
    update mail set dormant = true where not dormant and id = any(array(
      select m.id from mail m
      where not m.dormant
        and not exists (select from live_run l where l.run_id = m.run_id and l.awaits_slot_of is null offset 0)
      for update skip locked));
    update live_run set wake_at = 'epoch' where run_id = any(array(
      select l.run_id from live_run l
      where l.run_id = any(array(select m.run_id from mail m where not m.dormant))
        and l.owner is null and l.awaits_slot_of is null
        and (l.lane is null or not starts_with(l.lane, '${UPGRADE_LANE_PREFIX}')) and (l.wake_at is null or l.wake_at > to_timestamp(due_by))
      for update skip locked));
    select array_agg(l.run_id) into mailed from live_run l
    where l.run_id = any(array(select m.run_id from mail m where not m.dormant)) and l.owner = worker_id;
  end if;

  with due as (
    select l.run_id, l.bytes, null as turn from live_run l where l.wake_at <= to_timestamp(due_by)
    order by l.wake_at limit due_limit for update skip locked
  ), queued as (
    select q.* from unnest(lane_names, lane_limits) as wanted(name, most), lateral (
      select l.run_id, l.bytes, l.lane from live_run l where l.lane = wanted.name
      order by l.run_id limit wanted.most for update skip locked) q
  ), picked as (
    select p.*, sum(p.bytes) over (rows unbounded preceding) - p.bytes as bytes_before
    from (select * from due union all select * from queued) p
  ), taken as (
    update live_run l set owner = worker_id, lane = null, wake_at = null from picked p
    where ${probe('l.run_id', 'p.run_id')} and p.bytes_before < max_bytes returning l.run_id, p.turn, p.bytes
  )
  select array_agg(t.run_id), array_agg(t.turn), sum(t.bytes) into ids, turns, bytes from taken t;

  if ids is not null and ${ANY_ABANDONMENT} then
    insert into mail (run_id, dormant, message) select id, true, ${CANCEL_MAIL} from (${awaitingCancel('ids')}) r;
  end if;

  if survey then
    with recursive distinct_lane(name) as (
      select min(l.lane) from live_run l where l.lane is not null
      union all
      select (select min(l.lane) from live_run l where l.lane > d.name) from distinct_lane d where d.name is not null
    )
    select array_agg(name) into lanes from distinct_lane where name is not null;
  end if;
end`,
});

export async function claimRuns(sql: Sql, request: ClaimRequest): Promise<Claim | undefined> {
  const { workerId, dueBy, due, lanes, maxBytes, survey } = request;
  const values = [workerId, dueBy / 1000, due, [...lanes.keys()], [...lanes.values()], maxBytes, survey];
  const [claim] = await claimRoutine.call(sql, values);
  return claim;
}
