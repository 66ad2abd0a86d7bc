import type { Database, Sql } from '@/lib/db/database';
import { routine } from '@/lib/db/routine';
import { claimRoutine } from '../claims/claim';
import { loadRunsRoutine } from '../claims/load-runs';
import { FREE_AFTER_CRASH } from '../claims/suspects';
import { commitRoutines } from '../commits/commit';
import { insertRunsRoutine } from '../commits/insert-runs';

/** Two statements, so that the second sees what a claim that the first waited for has taken. */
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
  name: 'release_unheld_runs',
  args: 'worker_id int, held uuid[]',
  returns: 'void',
  body: `
begin
  perform from worker where id = worker_id for update;
  update live_run set owner = null, wake_at = 'epoch'
  where owner = worker_id and run_id not in (select unnest(held));
end`,
});

export async function installEngineRoutines(db: Database): Promise<void> {
  const routines = [
    ...commitRoutines,
    claimRoutine,
    loadRunsRoutine,
    insertRunsRoutine,
    dismissRoutine,
    releaseRoutine,
  ];
  for (const each of routines) await each.install(db);
}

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

/** Whatever their heartbeats say, since the clock may have been set back. */
export async function dismissAllOtherWorkers(sql: Sql, ownId: number): Promise<void> {
  await dismissRoutine.call(sql, [null, ownId, null]);
}

export async function resignWorker(sql: Sql, id: number): Promise<void> {
  await dismissRoutine.call(sql, [id, null, null]);
}

/** Frees the runs of a claim whose answer was lost. */
export async function releaseRunsNotInMemory(sql: Sql, workerId: number, held: string[]): Promise<void> {
  await releaseRoutine.call(sql, [workerId, held]);
}
