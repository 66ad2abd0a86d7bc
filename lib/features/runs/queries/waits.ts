import type { RunFilter } from '@/lib/core/run-filter';
import { WAIT_KINDS, type WaitKind } from '@/lib/core/waits';
import { bind } from '@/lib/db/bind';
import { OVERFLOW_QUEUE_PREFIX } from '@/lib/engine/admission/overflow-queue';
import { UPGRADE_QUEUE_PREFIX } from '@/lib/run/known-events';

// A worker stores a run's waits in `live_run.waits`. It leaves out two that other columns of the row show anyway:
// a place in a destination's queue (`lane`), and a slot in a loop (`awaits_slot_of`).

const IN_DESTINATION_QUEUE = `not (starts_with(l.lane, '${UPGRADE_QUEUE_PREFIX}') or starts_with(l.lane, '${OVERFLOW_QUEUE_PREFIX}'))`;
const AWAITS_SLOT = 'l.awaits_slot_of is not null';

/** The `Wait`s of `live_run l`, as a jsonb list. */
export const WAITS_OF_LIVE_RUN = `(coalesce(l.waits, '[]') || case
  when ${IN_DESTINATION_QUEUE} then jsonb_build_object('kind', 'destination', 'name', l.lane)
  when ${AWAITS_SLOT} then '{"kind": "slot"}' else '[]' end)`;

/** The `Wait`s of `run r` as JSON text, or null if it is not running. */
export const WAITS_OF_RUN = `case when r.status = 'RUNNING'
  then (select ${WAITS_OF_LIVE_RUN}::text from live_run l where l.run_id = r.id) end`;

/** A condition over `live_run l`: it has a wait of one of these kinds, with this name. */
export function waitFilterSql({ waitingFor, waitingOn: name }: RunFilter, values: unknown[]): string {
  function waitsFor(kind: WaitKind): string {
    if (kind === 'slot') return name === undefined ? AWAITS_SLOT : 'false';
    const isStored = `l.waits @> ${bind(values, JSON.stringify([{ kind, name }]))}::text::jsonb`;
    if (kind !== 'destination') return isStored;
    return `${isStored} or ${name === undefined ? IN_DESTINATION_QUEUE : `l.lane = ${bind(values, name)}`}`;
  }
  return `(${(waitingFor ?? WAIT_KINDS).map(waitsFor).join(' or ')})`;
}
