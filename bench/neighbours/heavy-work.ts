import { setTimeout as sleep } from 'node:timers/promises';
import { countRuns } from '@/lib/contracts/monitor';
import { startRun } from '@/lib/contracts/runs';
import type { Json, JsonObject } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import type { ApiClient } from '@/lib/testing/api-client';
import { loopOver, range, waitFor } from '@/lib/testing/loops';
import { call, startMany, until } from '@/lib/testing/runs';
import { inParallel, seconds } from '../support/measure';
import type { Report } from '../support/scenario';
import { type HeavyMock, recordsOf } from './heavy-mock';

export interface Rig {
  api: ApiClient;
  mock: HeavyMock;
  size: number;
  report: Report;
  /** Cancel is given every workflow that was published through this. */
  publish(vertices: JsonObject, rest?: JsonObject): Promise<string>;
  /** Ends the set-up: the light work starts, and is judged from here on. */
  begin(): Promise<void>;
}

interface HeavyWork {
  summary: string;
  /** Cancel follows as soon as it resolves. */
  play(rig: Rig): Promise<void>;
}

/** Work that would go on for minutes is cancelled after this long, times the size. */
const PLAY_MS = 10_000;
const PATIENCE_MS = 90_000;
const DELAY = { type: 'DELAY', config: { seconds: 3600 } };
/** It takes about 80 ms on the machine of docs/performance.md. */
const SLOW_EXPRESSION = '{{ size(steps.s0.filter(a, steps.s0.exists(b, a * b + input.n < 0))) }}';

const scaled = (count: number, size: number) => Math.max(1, Math.round(count * size));
const transform = (value: Json) => ({ type: 'TRANSFORM', config: { value } });
const get = (url: string, config: JsonObject = {}) => call(url, { method: 'GET', ...config });

function inSeries(steps: JsonObject[]): JsonObject {
  return Object.fromEntries(steps.map((step, n) => [`s${n}`, { ...step, after: n ? [`s${n - 1}`] : [] }]));
}

const agentOf = ({ url }: HeavyMock, turns: number): JsonObject => ({
  type: 'AGENT',
  config: {
    provider: 'openai',
    baseUrl: `${url}/model`,
    model: String(turns),
    prompt: 'Look it up',
    maxTurns: turns,
    tools: { look_up: { url: `${url}/records?mib=0.1` } },
  },
});

/** Waits until the mock has had `count` calls at `path`. With `orMs`, it is enough that some came by then. */
async function awaitCalls({ mock, size, report }: Rig, path: string, count: number, orMs?: number) {
  const deadline = Date.now() + (orMs ?? PATIENCE_MS) * Math.max(1, size);
  await until(() => mock.count(path) >= count || Date.now() > deadline, Infinity);
  const what = `Heavy calls made before Cancel, of ${count}`;
  report({ what, value: mock.count(path), atLeast: orMs ? 1 : count });
}

/**
 * As a client should: it sends again for as long as it is told to wait. When there are `crowd` times the usual number
 * of clients, they spread their resends out, which would otherwise take both cores from the server.
 */
async function postPatiently(api: ApiClient, path: string, body: string | Buffer, crowd = 1) {
  for (;;) {
    const answer = await api.post(path, body);
    const wait = answer.headers.get('retry-after');
    if (!wait) return answer;
    await sleep(Number(wait) * 1000 * (1 + (crowd - 1) * Math.random() * 4));
  }
}

async function openRun({ api, report }: Rig, id: string): Promise<void> {
  let status = 0;
  const took = await seconds(async () => ({ status } = await api.get(`/runs/${id}`)));
  report({ what: 'GET /runs/:id answers', value: status, atLeast: 200, atMost: 200 });
  report({ what: 'GET /runs/:id takes', value: took, unit: 's', atMost: 2 });
}

/** As few runs as hold that many steps, each ending in a DELAY. */
async function fetchInSeries(rig: Rig, count: number, mib: number): Promise<void> {
  const runs = Math.ceil(count / (LIMITS.vertices - 1));
  const steps = range(Math.floor(count / runs)).map(() => get(`${rig.mock.url}/records?mib=${mib}`));
  const workflow = await rig.publish(inSeries([...steps, DELAY]));
  await rig.begin();
  await startMany(rig.api, workflow, runs);
  await awaitCalls(rig, '/records', runs * steps.length);
  // The last answer is stored, and the run is parked.
  await sleep(1000);
}

async function playMany(rig: Rig, steps: JsonObject[], runs: number, path: string, callsEach = 1) {
  const workflow = await rig.publish(inSeries(steps));
  await rig.begin();
  await startMany(rig.api, workflow, scaled(runs, rig.size));
  await awaitCalls(rig, path, scaled(runs, rig.size) * callsEach, PLAY_MS);
}

export const HEAVY_WORK: Record<string, HeavyWork> = {
  'big-run': {
    summary: 'One run makes 80 GETs of 7 MiB, and then waits in a DELAY',
    play: (rig) => fetchInSeries(rig, scaled(80, rig.size), 7),
  },

  'long-run': {
    summary: 'One run makes 499 GETs of 1 MiB',
    play: (rig) => fetchInSeries(rig, scaled(499, rig.size), 1),
  },

  'long-agent': {
    summary: 'An agent takes 100 turns with tool results of 100 KiB, and its run is opened',
    async play(rig) {
      const { api, mock, size } = rig;
      const workflow = await rig.publish(inSeries([agentOf(mock, 100), get(`${mock.url}/done`), DELAY]));
      await rig.begin();
      const ids = await startMany(api, workflow, scaled(1, size));
      await awaitCalls(rig, '/done', ids.length);
      await openRun(rig, ids[0]!);
    },
  },

  signals: {
    summary: 'One run is sent 600 signals of 1 MB that it does not read yet, and is opened',
    async play(rig) {
      const { api, size, report } = rig;
      // A signal that no WAIT is left to use would be refused.
      const waits = range(LIMITS.vertices - 1).map(() => waitFor('data'));
      const workflow = await rig.publish(inSeries([DELAY, ...waits]));
      const body = recordsOf(1e6);
      await rig.begin();
      const { id } = await api(startRun, { body: { workflow } });
      const statuses: number[] = [];
      await inParallel(scaled(600, size), 4, async () =>
        statuses.push((await postPatiently(api, `/runs/${id}/signals/data`, body)).status),
      );
      report({ what: 'Signals accepted', value: statuses.filter((status) => status === 202).length });
      report({ what: 'Answered 5xx', value: statuses.filter((status) => status >= 500).length, atMost: 0 });
      await openRun(rig, id);
    },
  },

  'self-loop': {
    summary: 'A workflow loops over itself with 100 items, under a condition that always holds',
    async play(rig) {
      const { api, size, report } = rig;
      const loop = (workflow: string) => loopOver(workflow, { input: '{{ input }}' });
      const { status } = await api.post('/workflows', { name: 'always', vertices: { loop: loop('always') } });
      report({ what: 'Publishing it without the condition answers', value: status, atLeast: 400 });
      const name = 'loops-over-itself';
      await rig.publish({ loop: { ...loop(name), when: '{{ size(input) > 0 }}' } }, { name });
      await rig.begin();
      await api(startRun, { body: { workflow: name, input: range(100) } });
      await sleep(PLAY_MS * size);
      const counts = await api(countRuns, { query: { workflow: [name] } });
      report({ what: 'Runs started', value: Object.values(counts).reduce((sum, count) => sum + count) });
    },
  },

  expressions: {
    summary: 'A batch of 250 runs, each with an expression of 80 ms',
    play(rig) {
      const work = [transform(range(500)), transform(SLOW_EXPRESSION)];
      return playMany(rig, [...work, get(`${rig.mock.url}/done`), DELAY], 250, '/done');
    },
  },

  'slow-calls': {
    summary: '45 runs each fetch 7 MiB, and then wait on slow calls',
    play(rig) {
      const slow = get(`${rig.mock.url}/slow`);
      return playMany(rig, [get(`${rig.mock.url}/records?mib=7`), slow, slow, slow, DELAY], 45, '/slow');
    },
  },

  agents: {
    summary: '100 agents of 30 turns, with tool results of 100 KiB',
    play: (rig) => playMany(rig, [agentOf(rig.mock, 30), DELAY], 100, '/model/chat/completions', 30),
  },

  credentials: {
    summary: '20 runs each fetch an answer with 50,000 credential fields',
    play(rig) {
      const fetch = get(`${rig.mock.url}/records?mib=3.6&field=access_token`);
      return playMany(rig, [fetch, get(`${rig.mock.url}/done`), DELAY], 20, '/done');
    },
  },

  answers: {
    summary: '300 calls at once, from five workflows, each answer 7 MiB',
    async play(rig) {
      const { api, mock, size } = rig;
      // A destination starts with at most 64 calls in flight. The delay lets all leave before the first answer.
      const fetch = (n: number) => get(`${mock.url}/records?mib=7&delayMs=1000`, { destination: `big-${n}` });
      const workflows = await Promise.all(
        range(5).map((n) => rig.publish(inSeries([fetch(n), get(`${mock.url}/done`), DELAY]))),
      );
      await rig.begin();
      await Promise.all(workflows.map((workflow) => startMany(api, workflow, scaled(60, size))));
      await awaitCalls(rig, '/done', 5 * scaled(60, size), PLAY_MS);
    },
  },

  batches: {
    summary: '12 batches of 30 MiB at once',
    async play(rig) {
      const { api, size, report } = rig;
      const workflow = await rig.publish({ wait: DELAY });
      const run = `{"input":${recordsOf((30 * MIB) / 1000)}}`;
      const body = Buffer.from(`{"workflow":"${workflow}","runs":[${Array(1000).fill(run).join()}]}`);
      await rig.begin();
      const count = scaled(12, size);
      const answers = await Promise.all(
        range(count).map(() => postPatiently(api, '/runs/batch', body, Math.max(1, size))),
      );
      const value = answers.filter(({ status }) => status === 201).length;
      report({ what: 'Batches started', value, atLeast: count });
    },
  },

  'empty-objects': {
    summary: 'A batch of 30 MiB that holds 10 million `{}`',
    async play(rig) {
      const { api, size, report } = rig;
      const workflow = await rig.publish({ wait: DELAY });
      const body = Buffer.from(`{"workflow":"${workflow}","runs":[${'{},'.repeat(1e7)}{}]}`);
      await rig.begin();
      const count = scaled(1, size);
      let refused = 0;
      const took = await seconds(() =>
        inParallel(count, 1, async () => {
          if ([400, 413].includes((await api.post('/runs/batch', body)).status)) refused++;
        }),
      );
      report({ what: 'Batches refused', value: refused, atLeast: count });
      report({ what: 'A refusal takes', value: took / count, unit: 's', atMost: 1 });
    },
  },

  search: {
    summary: 'Searches that no index helps, through 10,000 inputs of 10 KiB',
    async play(rig) {
      const { api, size, report } = rig;
      const workflow = await rig.publish({ pass: transform(1) });
      const run = `{"input":${recordsOf(10 * 1024)}}`;
      const body = `{"workflow":"${workflow}","runs":[${Array(500).fill(run).join()}]}`;
      await inParallel(scaled(20, size), 1, () => postPatiently(api, '/runs/batch', body));
      await until(async () => !(await api(countRuns, { query: { workflow: [workflow] } })).RUNNING, Infinity);
      await rig.begin();
      const paths = ['/runs', '/runs/counts', '/runs/facets'];
      const took = await seconds(() => Promise.all(paths.map((path) => api.get(`${path}?q=q!`))));
      report({ what: 'The list, counts and facets take', value: took, unit: 's' });
    },
  },

  schemas: {
    summary: '500 workflows, each with an input schema of its own, are published and run',
    async play(rig) {
      const { api, size } = rig;
      await rig.begin();
      await inParallel(scaled(500, size), 4, async (n) => {
        const fields = range(30).map(
          (field) => [`f${n}_${field}`, { type: 'string', maxLength: n }] as const,
        );
        const inputSchema = { type: 'object', properties: Object.fromEntries(fields) };
        await api(startRun, { body: { workflow: await rig.publish({ wait: DELAY }, { inputSchema }) } });
      });
    },
  },
};
