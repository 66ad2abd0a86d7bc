import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { countRuns } from '@/lib/contracts/monitor';
import { startRun } from '@/lib/contracts/runs';
import { loopOver, range } from '@/lib/testing/loops';
import { publish, readRun, startMany, until, whenAllEnded } from '@/lib/testing/runs';
import { publishChain3, seawallDrivers, startBackend } from '../chain3/seawall-driver';
import { makeInputs } from '../chain3/workload';
import { databasePids, queryDatabase } from '../support/database';
import { seconds } from '../support/measure';
import { coreShare, peakResidentMiB, residentMiB } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { startSeawall } from '../support/seawall';

const loop: Scenario = {
  name: 'engine:loop',
  summary: 'A FOR_EACH over 10,000 chain3 runs, beside the same runs as a batch',
  async run({ size, report }) {
    const [seawall, backendUrl] = await Promise.all([startSeawall(), startBackend()]);
    const { api } = seawall;
    const workflow = await publishChain3(seawall, backendUrl);
    const parent = await publish(api, {
      each: { type: 'FOR_EACH', config: { items: '{{ input }}', workflow } },
    });
    const { batch } = seawallDrivers(seawall, workflow);
    const count = Math.ceil(10_000 * Math.min(size, 1));
    await batch.runAll(makeInputs(count));
    const batchSeconds = await seconds(() => batch.runAll(makeInputs(count)));
    const loopSeconds = await seconds(async () => {
      const { body } = await api.post('/runs?wait=120', { workflow: parent, input: makeInputs(count) });
      assert.equal((body as { status: string }).status, 'SUCCEEDED');
    });
    report({ what: 'As a batch', value: batchSeconds, unit: 's' });
    report({ what: 'As a loop', value: loopSeconds, unit: 's' });
    report({ what: 'Loop against batch', value: loopSeconds / batchSeconds, unit: 'x', atMost: 2 });
  },
};

const million: Scenario = {
  name: 'engine:million',
  summary: 'One run loops over 1,000 runs, and each of those over 1,000 children',
  long: true,
  async run({ size, report }) {
    const { api, server } = await startSeawall();
    const leaf = await publish(api, { pass: { type: 'TRANSFORM', config: { value: '{{ input }}' } } });
    const middle = await publish(api, { each: loopOver(leaf, { items: range(1000) }) });
    const workflow = await publish(api, { each: loopOver(middle) });
    const middles = Math.ceil(1000 * size);
    const took = await seconds(async () => {
      await api(startRun, { body: { workflow, input: range(middles) } });
      await whenAllEnded(api, workflow, 30 * 60_000);
    });
    const succeeded = async (name: string) =>
      (await api(countRuns, { query: { workflow: [name] } })).SUCCEEDED;
    assert.equal(await succeeded(workflow), 1);
    report({ what: 'Children that succeeded', value: await succeeded(leaf), atLeast: 1000 * middles });
    report({ what: 'The whole tree took', value: took, unit: 's' });
    report({ what: 'Peak memory', value: peakResidentMiB(server.pid), unit: 'MiB' });
  },
};

const SETTLE_MS = 20_000;
const WATCH_MS = 20_000;

const sleepers = (database: 'postgres' | 'embedded'): Scenario => ({
  name: `engine:idle-${database}`,
  summary: 'Start-up, idleness, and 100,000 sleeping runs. CPU counts the database too',
  async run({ size, report }) {
    const seawall = await startSeawall({ database });
    const { api } = seawall;
    await seawall.server.end('SIGTERM');
    const start = performance.now();
    const server = await seawall.launch('start');
    assert.equal((await api.get('/health')).status, 200);
    report({
      what: 'Warm start, until it serves',
      value: (performance.now() - start) / 1000,
      unit: 's',
      atMost: 5,
    });

    async function watch(what: string, atMost?: number) {
      await sleep(SETTLE_MS);
      report({
        what: `${what}: CPU`,
        value: 100 * (await coreShare([server.pid, ...(await databasePids(seawall))], WATCH_MS)),
        unit: '% of a core',
        atMost,
      });
      report({ what: `${what}: memory of the Seawall process`, value: residentMiB(server.pid), unit: 'MiB' });
    }
    await watch('Empty');
    const workflow = await publish(api, { nap: { type: 'DELAY', config: { seconds: 86_400 } } });
    const last = (await startMany(api, workflow, Math.ceil(100_000 * size))).at(-1)!;
    await until(async () => (await readRun(api, last)).steps.nap?.status === 'WAITING', 300_000);
    await watch('With the sleeping runs', 2);
  },
});

const stored: Scenario = {
  name: 'engine:storage',
  summary: 'Bytes on disk for each chain3 run, with its history and indexes',
  async run({ size, report }) {
    const [seawall, backendUrl] = await Promise.all([startSeawall(), startBackend()]);
    const { batch } = seawallDrivers(seawall, await publishChain3(seawall, backendUrl));
    const bytes = async () =>
      (
        await queryDatabase<{ bytes: string }>(
          seawall,
          'select pg_database_size(current_database()) as bytes',
        )
      )[0]?.bytes;
    const count = Math.ceil(30_000 * size);
    const before = Number(await bytes());
    await batch.runAll(makeInputs(count));
    report({ what: 'Stored for each run', value: (Number(await bytes()) - before) / count, unit: 'bytes' });
  },
};

export const engineScenarios = [loop, million, sleepers('postgres'), sleepers('embedded'), stored];
