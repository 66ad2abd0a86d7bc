import { type Json, stringifyJson } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { isId } from '@/lib/core/run/run-id';
import type { RunStatus } from '@/lib/core/run/status';
import { recordAudit } from '@/lib/db/audit';
import { postMailIfStatus } from '@/lib/db/engine/mail';
import { readRunVersion } from '@/lib/db/runs/read-run-version';
import type { Context } from '../context';
import { noSuchRun } from './get-run';

/** A FAILED run keeps the signal for when it is recovered. */
const LISTENING: RunStatus[] = ['RUNNING', 'FAILED'];

/** A mistyped name would be kept for ever, and the approval that it carries lost. */
async function checkName({ db, catalog }: Context, id: string, name: string): Promise<void> {
  const run = await readRunVersion(db, id);
  if (!run || !LISTENING.includes(run.status)) return;
  const graph = await catalog.graphIfRunnable(run.workflow, run.version);
  if (!graph) return;
  const names = new Set([...graph.vertices.values()].flatMap(({ step }) => step.signal?.name ?? []));
  if (names.has(name)) return;
  const instead = names.size > 0 ? `It waits for: ${[...names].join(', ')}` : 'It has no WAIT';
  const message = `version ${run.version} of ${run.workflow} waits for no signal "${name}". ${instead}`;
  throw Problem.of([{ path: 'name', message }]);
}

export async function sendSignal(
  context: Context,
  { id, name, payload, actor }: { id: string; name: string; payload: Json; actor: string },
): Promise<void> {
  const { db, engine } = context;
  if (!isId(id)) throw noSuchRun(id);
  if (Buffer.byteLength(stringifyJson(payload)) > LIMITS.inputBytes) {
    throw new Problem(413, "A signal's payload is limited to 1 MiB");
  }
  await checkName(context, id, name);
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
