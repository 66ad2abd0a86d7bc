import assert from 'node:assert/strict';
import { request } from 'undici';
import { searchOf } from '@/lib/contracts/api-call';
import { bearer } from '@/lib/contracts/call-route';
import { countRuns, listIncidents, listRuns } from '@/lib/contracts/monitor';
import { createRecovery, type RecoveryPreview } from '@/lib/contracts/recoveries';
import { API_BASE } from '@/lib/contracts/route';
import { formatCount } from '@/lib/core/words';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { seedRuns } from '../seed/seed-runs';
import { percentile, seconds } from '../support/measure';
import { residentMiB } from '../support/processes';
import type { Report, Scenario } from '../support/scenario';
import { type Seawall, startSeawall } from '../support/seawall';

const SAMPLES = 20;

async function p95Ms(call: (sample: number) => Promise<unknown>): Promise<number> {
  const samples = [];
  for (let sample = 0; sample < SAMPLES; sample++) samples.push(1000 * (await seconds(() => call(sample))));
  return percentile(samples, 0.95);
}

async function measureReads({ api }: Seawall, runs: number, report: Report): Promise<void> {
  const get = async (path: string, query: object = {}) =>
    assert.equal((await api.get(path + searchOf(query))).status, 200);
  /** Reports the query with the highest p95. */
  async function slowest(what: string, atMost: number, path: string, queries: object[]) {
    const times = [];
    for (const query of queries) times.push(await p95Ms(() => get(path, query)));
    const among = queries.length > 1 ? `, slowest of ${queries.length}` : '';
    report({ what: `${what}, p95${among}`, value: Math.max(...times), unit: 'ms', atMost });
  }

  const [incident] = (await api(listIncidents, {})).items;
  const [first, last] = [Date.parse(incident!.firstSeen), Date.now()];
  const at = (share: number) => new Date(first + (last - first) * share).toISOString();
  const filters = [
    {},
    { status: 'FAILED' },
    { status: 'RUNNING,CANCELLED' },
    { workflow: 'renewal-3' },
    { workflow: 'renewal-1,renewal-2', status: 'FAILED', effect: 'none' },
    { version: 2 },
    { kind: 'assertion' },
    { incident: incident!.id },
    { from: at(0.013), to: at(0.617) },
    { status: 'FAILED', destination: 'payments.example.com', to: at(0.031) },
  ];
  const brief = (queries: object[]) => queries.map((query) => ({ ...query, brief: true }));
  await slowest('List and filter', 100, '/runs', brief(filters));
  await slowest('Counts', 100, '/runs/counts', filters);
  await slowest('Facets', 100, '/runs/facets', filters);
  await slowest('Outcomes', 100, '/runs/outcomes', filters);
  await slowest('Incidents', 100, '/incidents', [{}]);

  const { items } = await api(listRuns, { query: { status: ['FAILED'], to: at(0.5), limit: SAMPLES } });
  const value = await p95Ms((sample) => get(`/runs/${items[sample]!.id}`));
  report({ what: 'Detail, p95', value, unit: 'ms', atMost: 100 });

  const customer = `CUSTOMER${Math.ceil(runs / 7)}@`;
  assert.equal((await api(listRuns, { query: { q: customer } })).items.length, 1);
  const searches = {
    'a rare or absent term': [customer, '4711', 'nobody-at-all', 'Müller', items[0]!.id],
    'the text of every error': ['Answered 503'],
    'a term in every run': ['EXAMPLE.COM'],
    'an absent term too short to index': ['qz'],
  };
  for (const [what, terms] of Object.entries(searches)) {
    const queries = terms.map((q) => ({ q }));
    await slowest(`Search for ${what}`, 500, '/runs', brief(queries));
    await slowest(`Counts for ${what}`, 500, '/runs/counts', queries);
  }
}

async function measureExport({ url, server }: Seawall, query: object, runs: number, report: Report) {
  const before = residentMiB(server.pid);
  let peak = before;
  let lines = 0;
  const took = await seconds(async () => {
    const { body } = await request(`${url}${API_BASE}/runs/export${searchOf(query)}`, {
      headers: bearer(TEST_ADMIN_TOKEN),
    });
    for await (const chunk of body as AsyncIterable<Buffer>) {
      for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', end + 1)) lines++;
      peak = Math.max(peak, residentMiB(server.pid));
    }
  });
  assert.equal(lines - 1, runs);
  const what = `Export of ${formatCount(runs)} runs`;
  report({ what, value: runs / took, unit: 'runs/s' });
  report({ what: `${what}, growth of the server's memory`, value: peak - before, unit: 'MiB' });
}

/** Ends by confirming a Retry of the outage, so nothing can be measured after it. */
async function measureConsole(seawall: Seawall, runs: number, failed: number, report: Report) {
  const { api } = seawall;
  const outage = { status: 'FAILED', kind: 'http_error' };
  assert.equal((await api(countRuns, {})).SUCCEEDED, runs - failed);
  await measureReads(seawall, runs, report);
  await measureExport(seawall, outage, failed, report);
  await measureExport(seawall, { status: 'SUCCEEDED' }, runs - failed, report);

  const retry = (dryRun: boolean) =>
    api(createRecovery, { body: { action: 'retry', filter: outage, dryRun } });
  const preview = await p95Ms(async () =>
    assert.equal(((await retry(true)) as RecoveryPreview).eligible, failed),
  );
  const what = `Retry of ${formatCount(failed)} runs`;
  report({ what: `${what}, preview, p95`, value: preview, unit: 'ms', atMost: 500 });
  report({ what: `${what}, confirmation`, value: await seconds(() => retry(false)), unit: 's', atMost: 2 });
}

export const consoleScenarios: Scenario[] = (['weeks', 'minutes'] as const).map((over) => ({
  name: `console:${over}`,
  summary: `The console's calls with 1,000,000 runs stored, 100,000 of them failed, started within ${over}`,
  async run({ size, report }) {
    const seawall = await startSeawall();
    const failed = Math.ceil(100_000 * size);
    const runs = 10 * failed;
    const { addRareFailure } = await seedRuns(seawall, { runs, failed, over });
    await addRareFailure();
    await measureConsole(seawall, runs, failed, report);
  },
}));
