import type { Sql } from '@/lib/db/database';
import { insertValue, type SealedRecords } from '../values/value-rows';
import { loadMail, parseMail, type StoredMail } from './read';

/**
 * Locks a run's signals until the transaction ends. A sender holds the lock while it reads the clock, checks the run and
 * posts. So two signals cannot both be accepted for one WAIT, and none is accepted unseen while a WAIT is timing out.
 */
export async function lockSignals(sql: Sql, runId: string): Promise<void> {
  await sql.query('select pg_advisory_xact_lock(hashtextextended($1::uuid::text, 1))', [runId]);
}

export async function postSignal(sql: Sql, runId: string, { json, values }: SealedRecords): Promise<void> {
  for (const value of values) await insertValue(sql, runId, value);
  await sql.query('insert into mail (run_id, message) values ($1, $2)', [runId, json]);
}

/** Waits for any sender under way. A signal that this misses is therefore stamped later than the start of this call. */
export async function readMailAfterSenders(sql: Sql, runId: string): Promise<StoredMail[]> {
  await lockSignals(sql, runId);
  const [run] = await loadMail(sql, [runId]);
  return parseMail(run?.mail ?? null);
}
