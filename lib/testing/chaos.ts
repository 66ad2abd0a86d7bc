import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { JsonObject } from '@/lib/core/json';
import { LEASE_MS } from '@/lib/engine/leases/lease';
import type { ApiAnswer } from './api-client';
import { judge, type Ledger, WATCH_FOR_STALE_WRITES } from './chaos-judge';
import { startDestination } from './destination';
import { startPostgres } from './postgres';
import { seededRandom } from './random';
import { call, publish, until } from './runs';
import { type ServerProcess, startServerProcess } from './server-process';
import { startTcpProxy } from './tcp-proxy';

const WORKERS = 3;
const FAULT_EVERY_MS = 2000;
const FAULTS = ['freeze', 'kill', 'cut', 'restart PostgreSQL', 'lose an answer', 'drain'] as const;
type Fault = (typeof FAULTS)[number];

/** A read that sometimes needs a Retry, a plain charge, and then a keyed write beside a short sleep. */
async function startShop() {
  const ledger: Ledger = { charges: new Map(), notices: new Map() };
  const refused = new Set<string>();
  const shop = await startDestination(({ path, body, key }) => {
    shop.arrivals.length = 0;
    if (path === '/invoice' && body.endsWith('00') && !refused.has(body)) return (refused.add(body), 400);
    if (path === '/charge') ledger.charges.set(body, (ledger.charges.get(body) ?? 0) + 1);
    if (path === '/notice') ledger.notices.set(body, (ledger.notices.get(body) ?? new Set()).add(key));
    return { delayMs: 20 };
  });
  const text = '{{ run.key }}';
  const vertices: JsonObject = {
    invoice: call(`${shop.url}/invoice`, { method: 'PUT', text }),
    charge: call(`${shop.url}/charge`, { text }, { after: ['invoice'] }),
    notice: call(`${shop.url}/notice`, { text, idempotent: true }, { after: ['charge'] }),
    pause: { type: 'DELAY', config: { seconds: 0.05 }, after: ['charge'] },
  };
  return { ledger, vertices, close: shop.close };
}

/** Runs, recoveries and a deployment on three workers, while faults strike in an order that `seed` picks. */
export async function playChaos({ seed, runs, faults }: { seed: number; runs: number; faults: number }) {
  const random = seededRandom(seed);
  const [postgres, shop] = await Promise.all([startPostgres({ durable: true }), startShop()]);
  const proxy = await startTcpProxy(postgres.port);
  const db = new pg.Pool({ connectionString: postgres.url }).on('error', () => {});
  const env = {
    DATABASE_URL: postgres.url.replace(`:${postgres.port}`, `:${proxy.port}`),
    SEAWALL_SECRET_KEY: 'a-key-for-the-chaos-suite',
  };
  const workers = await Promise.all(Array.from({ length: WORKERS }, () => startServerProcess({ env })));
  const healthy = new Set(workers);
  const takeoverSeconds: number[] = [];
  const acknowledged = new Map<string, string>();
  let turn = 0;

  /** As a careful client would: the same request to any worker, until one answers. */
  const ask = (method: string, path: string, body?: unknown): Promise<ApiAnswer> =>
    until(async () => {
      const worker = [...healthy][turn++ % healthy.size];
      const answer = await worker?.api.request(method, path, body).catch(() => undefined);
      return answer && answer.status < 500 && answer;
    }, 120_000);

  async function timeTakeover(pid: number): Promise<void> {
    const start = performance.now();
    const leases = () =>
      db.query('select from worker where name like $1', [`%:${pid}`]).catch(() => undefined);
    await until(async () => (await leases())?.rowCount === 0);
    takeoverSeconds.push((performance.now() - start) / 1000);
  }

  async function disable(worker: ServerProcess, fault: Fault): Promise<void> {
    healthy.delete(worker);
    if (fault === 'freeze') {
      worker.freeze();
      await Promise.all([timeTakeover(worker.pid), sleep(LEASE_MS + 1000)]);
      worker.thaw();
    } else {
      if (fault === 'kill') aftermath.push(timeTakeover(worker.pid));
      await (fault === 'kill' ? worker.kill() : worker.stop());
      // A start that a fault interrupts is simply made again, as a supervisor would.
      await until(() =>
        worker.restart().then(
          () => true,
          () => false,
        ),
      );
    }
    healthy.add(worker);
  }

  const aftermath: Promise<unknown>[] = [];
  const struck: Partial<Record<Fault, number>> = {};
  async function strike(): Promise<void> {
    for (let index = 0; index < faults; index++) {
      await sleep(FAULT_EVERY_MS * (0.5 + random()));
      // The first few are one of each, so that a short run has them all.
      const fault = FAULTS[index] ?? FAULTS[Math.floor(random() * FAULTS.length)]!;
      const pick = random();
      struck[fault] = (struck[fault] ?? 0) + 1;
      if (fault === 'cut') proxy.cut();
      else if (fault === 'lose an answer') proxy.loseAnswerTo((chunk) => chunk.includes('commit_'));
      else if (fault === 'restart PostgreSQL') await postgres.restart('immediate');
      else {
        await until(() => healthy.size > 1);
        aftermath.push(disable([...healthy][Math.floor(pick * healthy.size)]!, fault));
      }
    }
  }

  /** Ten runs at a time, nine as a batch and one alone, spread over the time that the faults take. */
  async function submit(workflow: string): Promise<void> {
    const requests: Promise<unknown>[] = [];
    for (let first = 0; first < runs; first += 10) {
      const [alone, ...keys] = Array.from(
        { length: Math.min(10, runs - first) },
        (_, n) => `run-${first + n}`,
      );
      requests.push(
        ask('POST', '/runs', { workflow, key: alone }).then(({ body }) =>
          acknowledged.set(alone!, (body as { id: string }).id),
        ),
        ask('POST', '/runs/batch', { workflow, runs: keys.map((key) => ({ key })) }).then(({ body }) =>
          (body as { ids: string[] }).ids.forEach((id, n) => acknowledged.set(keys[n]!, id)),
        ),
      );
      await sleep((faults * FAULT_EVERY_MS * 11) / runs);
    }
    await Promise.all(requests);
  }

  try {
    const { api } = workers[0]!;
    await db.query(WATCH_FOR_STALE_WRITES);
    const workflow = await publish(api, shop.vertices);
    await publish(api, shop.vertices, { name: workflow });
    const plan = {
      version: 2,
      minRunsPerStage: Math.ceil(runs / 100),
      minStageSeconds: Math.ceil(faults / 4),
    };
    const deployment = (await api.post(`/workflows/${workflow}/deployments`, plan)).body as { id: string };

    const retryAll = () =>
      ask('POST', '/recoveries', { action: 'retry', filter: { workflow }, reason: 'Chaos' });
    const operator = setInterval(() => aftermath.push(retryAll()), 3000);
    await Promise.all([strike(), submit(workflow)]).finally(() => clearInterval(operator));
    while (aftermath.length > 0) await aftermath.pop();

    const isSettled = async () => {
      const open = `select from run where workflow = $1 and status = 'RUNNING' union all select from recovery where status = 'RUNNING'`;
      return (await db.query(open, [workflow])).rowCount === 0;
    };
    await until(isSettled, 60_000).catch(() => {});
    await retryAll();
    await until(isSettled, 30_000).catch(() => {});
    return {
      ...(await judge(db, workflow, acknowledged, shop.ledger)),
      acknowledged: acknowledged.size,
      struck,
      slowestTakeoverSeconds: Math.max(...takeoverSeconds),
      lostLeases: workers.flatMap(({ logs }) => logs).filter((line) => line.includes('lost its lease'))
        .length,
      deployment: ((await ask('GET', `/deployments/${deployment.id}`)).body as { status: string }).status,
    };
  } finally {
    await Promise.all(workers.map((worker) => worker.kill()));
    proxy.close();
    await Promise.all([db.end(), shop.close()]);
    await postgres.remove();
  }
}
