import { groupBy } from '@/lib/core/group-by';
import { createPool, sqlOnPool } from '@/lib/db/pool';
import { createTestDatabase } from '../database';
import { seededRandom } from '../random';
import { startServerProcess } from '../server-process';
import { startBank } from './bank';
import { type Action, findFaults, type RunRow } from './model';
import { Observer } from './observer';
import { publishLevels, randomPlan } from './workflows';

const ROUNDS = 9;
const REFUSED_SHARE = 0.2;
const REQUESTS_AT_ONCE = 8;
const MOST_CLEAN_UPS = 40;

type Move = Action | 'signal';

/** What an operator may try on a run in each status. A move that is listed twice is twice as likely. */
const MOVES: Record<string, Move[]> = {
  RUNNING: ['signal', 'signal', 'signal', 'cancel'],
  FAILED: ['retry', 'retry', 'retry', 'continue', 'close', 'start_over', 'undo'],
  CANCELLED: ['start_over', 'undo'],
  UNDONE: ['start_over'],
  SUCCEEDED: ['undo'],
};

async function forEachAtOnce<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: REQUESTS_AT_ONCE }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

/**
 * Plays one tree for each seed, all at once, on a server and a worker that share a PostgreSQL. A seed fixes the
 * tree and the operator's dice, but not how the processes interleave. Gives the faults, by seed.
 */
export async function playTrees(seeds: number[]) {
  const random = seededRandom(seeds[0] ?? 0);
  const [database, bank] = await Promise.all([createTestDatabase(), startBank(random)]);
  const env = { ...database.env, SEAWALL_SECRET_KEY: 'a-key-for-the-tree-suite' };
  const [server, worker] = await Promise.all([
    startServerProcess({ env }),
    startServerProcess({ env, worker: true }),
  ]);
  const pool = createPool({ connectionString: env.DATABASE_URL });
  const observer = new Observer(sqlOnPool(pool));
  const { api } = server;
  const trees = new Map<string, { seed: number; random: () => number }>();

  const signal = (id: string, name: string) => api.post(`/runs/${id}/signals/${name}`, {});

  async function order(action: Action, { id, failedVertex }: RunRow): Promise<void> {
    const vertex = action === 'continue' ? (failedVertex ?? undefined) : undefined;
    const what =
      action === 'continue' || action === 'close' ? { action: 'resolve', mode: action } : { action };
    const answer = await api.post('/recoveries', { ...what, vertex, runIds: [id], allowRepeat: true });
    if (answer.status !== 202) throw new Error(answer.text);
    observer.orders.push({ recoveryId: (answer.body as { id: string }).id, action, runId: id, vertex });
  }

  function move(runs: RunRow[], dice: () => number): Promise<unknown> | undefined {
    const pick = <Item>(list: Item[]) => list[Math.floor(dice() * list.length)];
    const open = runs.filter(({ status }) => status === 'RUNNING' || status === 'FAILED');
    const run = pick(open.length > 0 && dice() < 0.85 ? open : runs);
    const chosen = run && pick(MOVES[run.status] ?? []);
    if (!run || !chosen) return undefined;
    return chosen === 'signal' ? signal(run.id, dice() < 0.6 ? 'side' : 'hold') : order(chosen, run);
  }

  async function crashWorker(): Promise<void> {
    const { pid } = worker;
    await worker.kill();
    // Its lease would take ten seconds to run out.
    await pool.query(`update worker set heartbeat_at = 'epoch' where name like $1`, [`%:${pid}`]);
    await worker.restart();
  }

  /** With the bank mended, signals every run and retries every red one, until that changes nothing more. */
  async function cleanUp(): Promise<void> {
    bank.refusedShare = 0;
    const signalled = new Set<string>();
    for (let turn = 0, last = ''; turn < MOST_CLEAN_UPS; turn++) {
      const runs = await observer.readRuns();
      const unsignalled = runs.filter(({ id, status }) => status === 'RUNNING' && !signalled.has(id));
      await forEachAtOnce(unsignalled, async ({ id }) => {
        const answers = [await signal(id, 'side'), await signal(id, 'hold')];
        if (answers.every(({ status }) => status < 300)) signalled.add(id);
      });
      const open = await pool.query<{ id: string }>('select id from recovery where final_counts is null');
      await forEachAtOnce(open.rows, ({ id }) => api.post(`/recoveries/${id}/resume`, {}));
      const state = `${bank.calls.length} ${runs.map(({ status }) => status).join()}`;
      const isIdle = open.rowCount === 0 && runs.every(({ status }) => status !== 'RUNNING');
      if (isIdle && state === last) return;
      if (isIdle) {
        last = state;
        await api.post('/recoveries', { action: 'retry', filter: {}, allowRepeat: true });
      }
      await observer.whenCalm(500);
    }
    const live = await pool.query('select * from live_run');
    const open = await pool.query(
      'select id, action, status, paused_reason from recovery where final_counts is null',
    );
    const left = { live: live.rows, recoveries: open.rows, lastCalls: bank.calls.slice(-5) };
    throw new Error(`The trees never came to rest: ${JSON.stringify(left)}`);
  }

  try {
    const workflow = await publishLevels(api, bank.url);
    bank.refusedShare = REFUSED_SHARE;
    await forEachAtOnce(seeds, async (seed) => {
      const dice = seededRandom(seed);
      const { body } = await api.post('/runs', { workflow, input: randomPlan(dice) });
      trees.set((body as { id: string }).id, { seed, random: dice });
    });
    const restarts = [crashWorker, () => server.stop().then(server.restart)];
    const restartRounds = restarts.map(() => Math.floor(random() * ROUNDS));
    for (let round = 0; round < ROUNDS; round++) {
      // Some rounds do not wait, so that actions meet runs that are sending, spawning and ending.
      await observer.whenCalm(round > 0 && random() < 0.4 ? 0 : 300);
      const byTree = groupBy(await observer.readRuns(), ({ treeId }) => treeId);
      await forEachAtOnce([...trees], async ([id, tree]) => move(byTree.get(id) ?? [], tree.random));
      await observer.notePerformedOrders();
      for (const [index, restart] of restarts.entries()) if (restartRounds[index] === round) await restart();
    }
    await cleanUp();

    const runs = await observer.readRuns();
    const treeOf = new Map(runs.map(({ id, treeId }) => [id, treeId]));
    const orders = groupBy(observer.orders, ({ runId }) => treeOf.get(runId));
    const calls = groupBy(bank.calls, ({ runId }) => treeOf.get(runId));
    const faults: string[] = [];
    for (const [id, members] of groupBy(runs, ({ treeId }) => treeId)) {
      const found = await findFaults({
        runs: members,
        orders: orders.get(id) ?? [],
        calls: calls.get(id) ?? [],
        announcedAt: (call) => observer.announcedAt(call),
      });
      const story = (orders.get(id) ?? []).map((o) => `${o.action} ${o.runId} ${o.skipReason ?? ''}`.trim());
      if (found.length > 0)
        faults.push([`seed ${trees.get(id)?.seed}`, ...found, 'after:', ...story].join('\n  '));
    }
    const errors = [...server.logs, ...worker.logs].filter((line) => line.startsWith('{"level":"error"'));
    const performed = observer.orders.filter(({ doneAt }) => doneAt).length;
    return {
      faults: [...faults, ...errors],
      runs: runs.length,
      actions: performed,
      calls: bank.calls.length,
    };
  } finally {
    await Promise.all([server.kill(), worker.kill(), pool.end(), bank.close()]);
    await database.drop();
  }
}
