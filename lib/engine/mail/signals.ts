import type { Sql } from '@/lib/db/database';
import { loadMail, parseMail, type StoredMail } from '../claims/load-runs';
import { insertValue, type SealedRecords } from '../values/queries';

/**
 * Until the transaction ends. A sender holds it while it reads the clock, checks the run and posts, so that two
 * signals cannot both be accepted for one WAIT, and none is accepted behind the back of a WAIT that is timing out.
 */
export async function lockSignals(sql: Sql, runId: string): Promise<void> {
  await sql.query('select pg_advisory_xact_lock(hashtextextended($1::uuid::text, 1))', [runId]);
}

export async function postSignal(sql: Sql, runId: string, { json, values }: SealedRecords): Promise<void> {
  for (const value of values) await insertValue(sql, runId, value);
  await sql.query('insert into mail (run_id, message) values ($1, $2)', [runId, json]);
}

/** Waits for any sender under way, so that a signal which this misses bears a later time than the call's start. */
export async function readMailAfterSenders(sql: Sql, runId: string): Promise<StoredMail[]> {
  await lockSignals(sql, runId);
  const [run] = await loadMail(sql, [runId]);
  return parseMail(run?.mail ?? null);
}
