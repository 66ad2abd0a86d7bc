import { type Json, stringifyJson } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { isId } from '@/lib/core/run/run-id';
import type { RunStatus } from '@/lib/core/run/status';
import { recordAudit } from '@/lib/db/audit';
import { postMailIfStatus } from '@/lib/db/engine/mail';
import type { Context } from '../context';
import { noSuchRun } from './get-run';

/** A FAILED run keeps the signal for when it is recovered. */
const LISTENING: RunStatus[] = ['RUNNING', 'FAILED'];

export async function sendSignal(
  { db, engine }: Context,
  { id, name, payload, actor }: { id: string; name: string; payload: Json; actor: string },
): Promise<void> {
  if (!isId(id)) throw noSuchRun(id);
  if (Buffer.byteLength(stringifyJson(payload)) > LIMITS.inputBytes) {
    throw new Problem(413, "A signal's payload is limited to 1 MiB");
  }
  await db.transaction(async (sql) => {
    const status = await postMailIfStatus(
      sql,
      id,
      { type: 'signal', at: Date.now(), name, payload, actor },
      LISTENING,
    );
    if (!status) throw noSuchRun(id);
    if (!LISTENING.includes(status))
      throw new Problem(409, `The run is ${status}, so nothing can use a signal`);
    await recordAudit(sql, { actor, action: 'run.signal', subject: id, detail: { name } });
  });
  engine.wake();
}
