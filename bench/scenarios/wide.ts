import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { JsonObject } from '@/lib/core/json';
import { packagePath } from '@/lib/db/package-path';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { call, publish, readRun, runToEnd, startMany, whenAllEnded } from '@/lib/testing/runs';
import { openBrowser, showMonitor } from '../support/browser';
import { inParallel, seconds } from '../support/measure';
import { startMock } from '../support/mock';
import { residentMiB } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { scratchFolder, type Seawall, startSeawall } from '../support/seawall';

interface Bench {
  seawall: Seawall;
  /** Of a service that answers with what it was sent. */
  echo: string;
}

/** Prepares the work at size `n`, and gives the timed parts in order. */
type Feature = (bench: Bench, n: number) => Promise<Record<string, () => Promise<unknown>>>;

const range = (length: number) => Array.from({ length }, (_, index) => index);

async function allSucceed({ api }: Seawall, workflow: string, count: number): Promise<void> {
  assert.equal((await whenAllEnded(api, workflow, 600_000)).SUCCEEDED, count);
}

function cli({ url }: Seawall, ...args: string[]) {
  const env = { ...process.env, SEAWALL_URL: url, SEAWALL_TOKEN: TEST_ADMIN_TOKEN };
  return promisify(execFile)(process.execPath, [packagePath('dist/main.js'), ...args], {
    env,
    maxBuffer: 2 ** 30,
  });
}

/** Publishes it, runs it `runs` times, and reads one run through each interface. */
function shape(
  vertices: (echo: string, n: number) => JsonObject,
  runs: number,
  input = (_n: number): JsonObject => ({}),
): Feature {
  return async ({ seawall, echo }, n) => {
    const { api } = seawall;
    const page = await openBrowser(seawall);
    let workflow = '';
    let id = '';
    return {
      publish: async () => (workflow = await publish(api, vertices(echo, n))),
      [`${runs} runs`]: async () => {
        await inParallel(
          runs,
          8,
          async () =>
            (id = ((await api.post('/runs', { workflow, input: input(n) })).body as { id: string }).id),
        );
        await allSucceed(seawall, workflow, runs);
      },
      'read one, API': () => readRun(api, id),
      'read one, CLI': () => cli(seawall, 'show', id),
      'read one, console': async () => {
        await page.goto(`/runs/${id}`);
        await page.locator('.react-flow__node').first().waitFor();
      },
    };
  };
}

const chain = shape(
  (echo, n) =>
    Object.fromEntries(range(n).map((i) => [`v${i}`, call(echo, {}, { after: i ? [`v${i - 1}`] : [] })])),
  20,
);

const fan = shape((echo, n) => {
  const branches = range(n - 1).map((i) => `v${i}`);
  return {
    ...Object.fromEntries(branches.map((name) => [name, call(echo)])),
    join: call(echo, {}, { after: branches }),
  };
}, 20);

const payload = shape(
  (echo) => ({
    a: call(echo, { body: '{{ input }}' }),
    b: call(echo, { body: '{{ steps.a.body }}' }, { after: ['a'] }),
  }),
  50,
  (kib) => ({ lines: range(kib * 16).map((i) => ({ id: 100_000 + i, note: `line ${i}`.padEnd(40, '.') })) }),
);

const workflows: Feature = async ({ seawall, echo }, n) => {
  const names: string[] = [];
  return {
    'publish each': () =>
      inParallel(n, 8, async () => names.push(await publish(seawall.api, { a: call(echo) }))),
    'run each': () => inParallel(n, 8, (i) => runToEnd(seawall.api, names[i] ?? '')),
    list: () => seawall.api.get('/workflows?limit=1000'),
  };
};

const destinations: Feature = async ({ seawall, echo }, n) => {
  const perWorkflow = 50;
  const names = await Promise.all(
    range(n / perWorkflow).map((group) =>
      publish(
        seawall.api,
        Object.fromEntries(
          range(perWorkflow).map((i) => [`v${i}`, call(echo, { destination: `d-${n}-${group}-${i}` })]),
        ),
      ),
    ),
  );
  return {
    '20 calls to each': async () => {
      for (const name of names) await startMany(seawall.api, name, 20);
      for (const name of names) await allSucceed(seawall, name, 20);
    },
    list: () => seawall.api.get('/destinations'),
  };
};

const files: Feature = async ({ seawall, echo }, n) => {
  const { api } = seawall;
  let status = 'refuse';
  const service = await startMock(() => (status === 'refuse' ? 400 : 200));
  const workflow = await publish(api, {
    a: call(echo, { body: '{{ input }}' }),
    b: call(service.url, {}, { after: ['a'] }),
  });
  const csv = ['customer,email,amount', ...range(n).map((i) => `${i},customer${i}@example.com,19.99`)].join(
    '\n',
  );
  const file = join(await scratchFolder(), 'customers.csv');
  await writeFile(file, csv);
  const upload = async (path: string) =>
    assert.ok(
      (await api.post(`${path}?workflow=${workflow}`, csv, { 'content-type': 'text/csv' })).status < 300,
    );
  const page = await openBrowser(seawall);
  return {
    'preview a file, API': () => upload('/runs/file/preview'),
    'start a file, API': () => upload('/runs/file'),
    'its runs fail': () => whenAllEnded(api, workflow, 600_000),
    'open the monitor, console': () => showMonitor(page),
    'export, API': () => api.get(`/runs/export?workflow=${workflow}`),
    'list, CLI': () => cli(seawall, 'list', '--workflow', workflow, '--limit', String(n), '--json'),
    'retry, CLI': () => (
      (status = 'accept'),
      cli(seawall, 'retry', '--workflow', workflow, '--yes', '--reason', 'A benchmark')
    ),
    'run a file to its end, CLI': () =>
      cli(seawall, 'run', workflow, '--file', file, '--repeat', 'again', '--wait'),
  };
};

const FEATURES: [name: string, unit: string, usual: number, feature: Feature][] = [
  ['chain', 'vertices in a row', 50, chain],
  ['fan', 'vertices side by side', 50, fan],
  ['payload', 'KiB of input, sent and echoed twice', 100, payload],
  ['workflows', 'workflows', 100, workflows],
  ['destinations', 'destinations', 100, destinations],
  ['files', 'rows', 1000, files],
];

export const wideScenarios = FEATURES.map(([name, unit, usual, feature]): Scenario => ({
  name: `wide:${name}`,
  summary: `${usual} and ${usual * 10} ${unit}`,
  async run({ report }) {
    const service = await startMock(({ body }) => {
      service.arrivals.length = 0;
      return { body: body || '{}', headers: { 'content-type': 'application/json' } };
    });
    const bench = { seawall: await startSeawall(), echo: service.url };
    const times = new Map<string, number[]>();
    // The first round warms up.
    for (const n of [usual, usual, usual * 10]) {
      for (const [part, work] of Object.entries(await feature(bench, n))) {
        times.set(part, [...(times.get(part) ?? []), await seconds(work)]);
      }
    }
    for (const [what, [, small = NaN, large = NaN]] of times) {
      report({ what, value: `${Math.round(small * 1000)} and ${Math.round(large * 1000)}`, unit: 'ms' });
    }
    report({ what: 'Memory afterwards', value: residentMiB(bench.seawall.server.pid), unit: 'MiB' });
  },
}));
