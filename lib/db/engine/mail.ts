import { stringifyJson } from '@/lib/core/json';
import type { Mail } from '@/lib/core/run/events';
import type { RunStatus } from '@/lib/core/run/status';
import type { Sql } from '../database';

/** Answers with the run's status. The mail is stored only if that is one of `statuses`. */
export async function postMailIfStatus(
  sql: Sql,
  runId: string,
  mail: Mail,
  statuses: readonly RunStatus[],
): Promise<RunStatus | undefined> {
  const [run] = await sql.query<{ status: RunStatus }>(
    `with addressee as (select id, status from run where id = $1),
       posted as (insert into mail (run_id, message) select id, $2 from addressee where status = any($3))
     select status from addressee`,
    [runId, stringifyJson(mail), statuses],
  );
  return run?.status;
}

/** Makes ended runs RUNNING again, with `mail` waiting for them. The caller has locked them. */
export async function resumeRuns(sql: Sql, ids: string[], mail: Mail): Promise<void> {
  await sql.query(
    `with resumed as (
       update run set status = 'RUNNING', generation = generation + 1, ended_at = null, error = null,
         incident = null, kind = null, effect = null, destination = null, failed_vertices = null
       where id = any($1::uuid[]) returning id, octet_length(input) as bytes
     ), live as (
       insert into live_run (run_id, wake_at, bytes) select id, to_timestamp($3::float8), bytes from resumed
     )
     insert into mail (run_id, message) select id, $2 from resumed`,
    [ids, stringifyJson(mail), mail.at / 1000],
  );
}
