import type { Sql } from '@/lib/db/database';
import { routine } from '@/lib/db/routine';
import { FREE_AFTER_CRASH } from '../claims/suspects';

/** Deleting a worker waits for its claim in flight. A second statement frees the runs, so it sees that claim's too. */
const dismissRoutine = routine<{ dismissed: string[] | null }>({
  name: 'dismiss_workers',
  args: 'only_id int, spared_id int, silent_seconds float8, out dismissed text[]',
  returns: 'text[]',
  body: `
declare
  ids int[];
begin
  with gone as (
    delete from worker where id = only_id or id in (
      select id from worker
      where id <> spared_id and (silent_seconds is null or heartbeat_at < now() - make_interval(secs => silent_seconds))
      for update skip locked)
    returning id, name
  )
  select array_agg(id), array_agg(name) into ids, dismissed from gone;
  if ids = array[only_id] then
    update live_run set owner = null, wake_at = 'epoch' where owner = only_id;
  elsif ids is not null then
    update live_run set ${FREE_AFTER_CRASH} where owner = any(ids);
  end if;
end`,
});

const releaseRoutine = routine({
  name: 'release_runs_not_in_memory',
  args: 'worker_id int, active_ids uuid[]',
  returns: 'void',
  body: `
begin
  perform from worker where id = worker_id for update;
  update live_run set owner = null, wake_at = 'epoch'
  where owner = worker_id and run_id not in (select unnest(active_ids));
end`,
});

export const workerRoutines = [dismissRoutine, releaseRoutine];

export async function registerWorker(sql: Sql, name: string): Promise<number> {
  const [row] = await sql.query<{ id: number }>('insert into worker (name) values ($1) returning id', [name]);
  if (!row) throw new Error('The worker was not registered');
  return row.id;
}

/** Fences off the other workers that have been silent for this long, frees their runs, and names them. */
export async function dismissSilentWorkers(sql: Sql, ownId: number, silentMs: number): Promise<string[]> {
  const [row] = await dismissRoutine.call(sql, [null, ownId, silentMs / 1000]);
  return row?.dismissed ?? [];
}

/** Ignores heartbeats, since the clock may have been set back. */
export async function dismissAllOtherWorkers(sql: Sql, ownId: number): Promise<void> {
  await dismissRoutine.call(sql, [null, ownId, null]);
}

export async function resignWorker(sql: Sql, id: number): Promise<void> {
  await dismissRoutine.call(sql, [id, null, null]);
}

/** Frees the runs of a claim whose answer was lost. */
export async function releaseRunsNotInMemory(sql: Sql, workerId: number, activeIds: string[]): Promise<void> {
  await releaseRoutine.call(sql, [workerId, activeIds]);
}
