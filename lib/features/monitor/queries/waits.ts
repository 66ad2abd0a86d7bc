import type { RunFilter } from '@/lib/core/run-filter';
import { WAIT_KINDS, type WaitKind } from '@/lib/core/waits';
import { bind } from '@/lib/db/bind';
import { OVERFLOW_QUEUE_PREFIX } from '@/lib/engine/admission/overflow-queue';
import { UPGRADE_QUEUE_PREFIX } from '@/lib/run/known-events';

// A worker stores a run's waits in `live_run.waits`, except for two that the row shows anyway: a wait queue and a slot.

const IN_DESTINATION_QUEUE = `not (starts_with(l.lane, '${UPGRADE_QUEUE_PREFIX}') or starts_with(l.lane, '${OVERFLOW_QUEUE_PREFIX}'))`;
const AWAITS_SLOT = 'l.awaits_slot_of is not null';

/** Of `live_run l`: a jsonb list of its `Wait`s. */
export const WAITS_OF_LIVE_RUN = `(coalesce(l.waits, '[]') || case
  when ${IN_DESTINATION_QUEUE} then jsonb_build_object('kind', 'destination', 'name', l.lane)
  when ${AWAITS_SLOT} then '{"kind": "slot"}' else '[]' end)`;

/** Of `run r`: the same as text, or null. */
export const WAITS_OF_RUN = `case when r.status = 'RUNNING'
  then (select ${WAITS_OF_LIVE_RUN}::text from live_run l where l.run_id = r.id) end`;

export const asksWhatRunsWaitFor = ({ waitingFor, waitingOn }: RunFilter) =>
  waitingFor !== undefined || waitingOn !== undefined;

/** A condition over `live_run l`. */
export function waitFilterSql({ waitingFor, waitingOn: name }: RunFilter, values: unknown[]): string {
  function waitsFor(kind: WaitKind): string {
    if (kind === 'slot') return name === undefined ? AWAITS_SLOT : 'false';
    const isStored = `l.waits @> ${bind(values, JSON.stringify([{ kind, name }]))}::text::jsonb`;
    if (kind !== 'destination') return isStored;
    return `${isStored} or ${name === undefined ? IN_DESTINATION_QUEUE : `l.lane = ${bind(values, name)}`}`;
  }
  return `(${(waitingFor ?? WAIT_KINDS).map(waitsFor).join(' or ')})`;
}

/**
 * Stands in for `run` where only ids, start times and cells are read, and holds the runs that wait as the filter
 * says. The planner drops the outer join unless the workflow or the version is asked for.
 */
export const waitingRunsSql = (filter: RunFilter, values: unknown[]) => `(
  select l.run_id as id, r.workflow, r.version, 'RUNNING' as status,
    to_timestamp(('x' || encode(substr(uuid_send(l.run_id), 1, 6), 'hex'))::bit(48)::bigint / 1000::float8) as created_at,
    null as kind, null as effect, null as destination, null as incident
  from live_run l left join run r on r.id = l.run_id where ${waitFilterSql(filter, values)})`;
