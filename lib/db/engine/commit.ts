import { stringifyJson } from '@/lib/core/json';
import type { RunEnding } from '@/lib/core/run/ending';
import type { Sql } from '../database';
import { routine } from '../routine';
import { column, INDEX_PLANS_ONLY, jsonColumn, jsonLines, probe, table } from './columns';
import { CHECK_ROUTING, INSERT_NEW_RUNS, NEW_RUN_ARGS, type NewRun, newRunValues } from './insert-runs';

export interface Parking {
  lane?: string;
  wakeAt?: number;
  bytes: number;
}

/** All that one run adds in one commit. */
export interface RunChange {
  id: string;
  /** The run itself, if it is not stored yet. */
  start?: NewRun;
  journal?: { seq: number; events: string };
  children?: NewRun[];
  readMail?: number[];
  /** A recovered run got beyond its failure. */
  passed?: boolean;
  park?: Parking;
  end?: RunEnding;
  tellParent?: { id: string; message: string };
}

export type CommitResult =
  | { verdict: 'stored'; duplicates: string[] | null }
  /** `repeat`: a commit with this number is already stored. `stale`: see StaleRouting. */
  | { verdict: 'repeat' | 'stale' | 'fenced' };

const isStored = (id: string) => `(duplicates is null or ${id} <> all(duplicates))`;

const END_RUNS = `
  with ended as (
    update run r set status = e.status, ended_at = to_timestamp(e.time), output = e.output, error = e.error,
      first_outcome = coalesce(r.first_outcome, e.status), incident = e.detail->>'incident',
      kind = e.detail->>'kind', effect = e.detail->>'effect', destination = e.detail->>'destination',
      sent = (e.detail->'sent')::boolean, retry_safe_until = to_timestamp((e.detail->>'safeUntil')::float8),
      failed_vertices = string_to_array(e.detail->>'failedVertices', ' '),
      writes = string_to_array(e.detail->>'writes', ' '), undoable = string_to_array(e.detail->>'undoable', ' '),
      undo_uncertain = (e.detail->'undoUncertain')::boolean
    from unnest(end_ids, end_times, end_statuses, ${jsonLines('end_outputs')}, ${jsonLines('end_errors')},
      ${jsonLines('end_details')}::jsonb[]) as e(id, time, status, output, error, detail)
    where ${probe('r.id', 'e.id')}
    returning r.id, r.status, r.generation > 0 or r.supersedes is not null as recovered
  )
  select array_agg(id) filter (where recovered), array_agg(id) filter (where status = 'CANCELLED')
  into recovered_ids, cancelled_ids from ended;

  delete from live_run where run_id = any(end_ids);

  if recovered_ids is not null then
    update recovery_item i set (state, skip_reason) = (
      select state, case when state = 'skipped' then 'already_handled' end from (
        select case
          when (v.action = 'cancel') <> (r.status = 'CANCELLED') then 'skipped'
          when r.status <> 'FAILED' then 'succeeded'
          when i.state = 'issued' and (i.incident is null or i.incident = r.incident) then 'relapsed'
          else 'failed' end as state
        from recovery v where v.id = i.recovery_id) s)
    from run r
    where r.id = any(recovered_ids) and ${probe('i.run_id', 'r.id', 'r.supersedes')} and i.state || '' in ('issued', 'passed');
  end if;

  if cancelled_ids is not null then
    insert into mail (run_id, message)
    select id, json_build_object('type', 'cancel', 'at', floor(extract(epoch from now()) * 1000))::text
    from run where parent_id = any(cancelled_ids) and status || '' = 'RUNNING';
  end if;`;

export const commitRoutine = routine<CommitResult>({
  name: 'commit_runs',
  args: `worker_id int, batch bigint, ${NEW_RUN_ARGS}, journal_ids uuid[], journal_seqs int[], journal_events text,
    read_run_ids uuid[], read_mail_ids bigint[], passed_ids uuid[], park_ids uuid[], park_lanes text[],
    park_times float8[], park_bytes int[], end_ids uuid[], end_times float8[], end_statuses text[], end_outputs text,
    end_errors text, end_details text, mail_ids uuid[], mail_messages text, out verdict text, out duplicates uuid[]`,
  returns: 'record',
  settings: INDEX_PLANS_ONLY,
  body: `
declare
  stale boolean;
  recovered_ids uuid[];
  cancelled_ids uuid[];
begin
  if new_ids is not null then
    ${CHECK_ROUTING}
    if stale then verdict := 'stale'; return; end if;
  end if;

  update worker set last_batch = batch, heartbeat_at = clock_timestamp()
  where id = worker_id and last_batch = batch - 1;
  if not found then
    verdict := case when exists (select from worker where id = worker_id) then 'repeat' else 'fenced' end;
    return;
  end if;

  if new_ids is not null then ${INSERT_NEW_RUNS} end if;

  if journal_ids is not null then
    insert into journal (run_id, seq, events)
    select * from unnest(journal_ids, journal_seqs, ${jsonLines('journal_events')}) as j(id, seq, events)
    where ${isStored('j.id')};
  end if;

  if read_run_ids is not null then
    delete from mail m using unnest(read_run_ids, read_mail_ids) as d(run_id, id)
    where ${probe('m.run_id', 'd.run_id')} and ${probe('m.id', 'd.id')};
  end if;

  if passed_ids is not null then
    update recovery_item i set state = 'passed' from run r
    where r.id = any(passed_ids) and ${probe('i.run_id', 'r.id', 'r.supersedes')} and i.state || '' = 'issued';
  end if;

  if park_ids is not null then
    update live_run l set owner = null, lane = p.lane, wake_at = to_timestamp(p.time), bytes = p.bytes
    from unnest(park_ids, park_lanes, park_times, park_bytes) as p(id, lane, time, bytes)
    where ${probe('l.run_id', 'p.id')};
  end if;

  if end_ids is not null then ${END_RUNS} end if;

  if mail_ids is not null then
    insert into mail (run_id, message) select * from unnest(mail_ids, ${jsonLines('mail_messages')});
  end if;

  verdict := 'stored';
end`,
});

/** What the repeat-write guard and the filters need. The usual success has none. */
function detailOf(end: RunEnding): string | undefined {
  if (end.status === 'SUCCEEDED' && end.undoable.length === 0) return undefined;
  const names = (list: string[]) => list.join(' ') || undefined;
  return JSON.stringify({
    incident: end.incident,
    kind: end.failure?.kind,
    effect: end.failure?.effect,
    destination: end.failure?.destination,
    sent: end.failure && end.sent,
    safeUntil: end.retrySafeUntil === Infinity ? undefined : end.retrySafeUntil / 1000,
    failedVertices: names(end.failedVertices),
    writes: names(end.writes),
    undoable: names(end.undoable),
    undoUncertain: end.undoUncertain || undefined,
  });
}

type With<Key extends keyof RunChange> = RunChange & Required<Pick<RunChange, Key>>;

const journalValues = table<With<'journal'>>(
  column(({ id }) => id),
  column(({ journal }) => journal.seq),
  jsonColumn(({ journal }) => journal.events),
);

const readMailValues = table<{ id: string; mail: number }>(
  column(({ id }) => id),
  column(({ mail }) => mail),
);

const passedValues = table<RunChange>(column(({ id }) => id));

const parkValues = table<With<'park'>>(
  column(({ id }) => id),
  column(({ park }) => park.lane),
  column(({ park }) => (park.wakeAt === undefined ? null : park.wakeAt / 1000)),
  column(({ park }) => Math.min(park.bytes, 2 ** 31 - 1)),
);

const endValues = table<With<'end'>>(
  column(({ id }) => id),
  column(({ end }) => end.at / 1000),
  column(({ end }) => end.status),
  jsonColumn(({ end }) => (end.output === null ? undefined : stringifyJson(end.output))),
  jsonColumn(({ end }) => end.failure && stringifyJson(end.failure)),
  jsonColumn(({ end }) => detailOf(end)),
);

const parentMailValues = table<With<'tellParent'>>(
  column(({ tellParent }) => tellParent.id),
  jsonColumn(({ tellParent }) => tellParent.message),
);

function having<Key extends keyof RunChange>(changes: readonly RunChange[], key: Key): With<Key>[] {
  return changes.filter((change): change is With<Key> => Boolean(change[key]));
}

/** One round trip and one transaction, which also renews the worker's lease. `batch` counts up from 1. */
export async function commitIfLeased(
  sql: Sql,
  workerId: number,
  batch: number,
  changes: readonly RunChange[],
): Promise<CommitResult> {
  const newRuns: NewRun[] = [];
  const readMail: { id: string; mail: number }[] = [];
  for (const { id, start, children = [], readMail: read = [] } of changes) {
    if (start) newRuns.push({ ...start, owner: workerId });
    for (const child of children) newRuns.push(child);
    for (const mail of read) readMail.push({ id, mail });
  }
  const values = ([workerId, batch] as unknown[]).concat(
    newRunValues(newRuns),
    journalValues(having(changes, 'journal')),
    readMailValues(readMail),
    passedValues(having(changes, 'passed')),
    parkValues(having(changes, 'park')),
    endValues(having(changes, 'end')),
    parentMailValues(having(changes, 'tellParent')),
  );
  const [result] = await commitRoutine.call(sql, values);
  return result ?? { verdict: 'fenced' };
}
