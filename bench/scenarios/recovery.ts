import assert from 'node:assert/strict';
import { createRecovery, getRecovery, type RecoveryPreview } from '@/lib/contracts/recoveries';
import type { JsonObject } from '@/lib/core/json';
import type { Mock } from '@/lib/demo/mock/mock';
import { publish, startMany, until } from '@/lib/testing/runs';
import { seedRuns } from '../seed/seed-runs';
import { seconds } from '../support/measure';
import { residentMiB } from '../support/processes';
import type { Report, Scenario } from '../support/scenario';
import { type Seawall, startSeawall } from '../support/seawall';

const PATIENCE_MS = 30 * 60_000;

const chargedOnce = ({ gateway }: Mock) => [...gateway.ledger.values()].filter((count) => count === 1).length;

/** `done` counts the action's effect at the mock, which must be once for each run. */
const ACTIONS: Record<string, { request: JsonObject; done?: (mock: Mock) => number }> = {
  retry: { request: { action: 'retry' }, done: chargedOnce },
  'start-over': { request: { action: 'start_over' }, done: chargedOnce },
  continue: {
    request: { action: 'resolve', mode: 'continue', output: { status: 200, body: { id: 'by hand' } } },
    done: ({ outbox }) => outbox.filter(({ charge }) => charge === 'by hand').length,
  },
  close: { request: { action: 'resolve', mode: 'close' } },
  undo: {
    request: { action: 'undo', filter: { status: 'SUCCEEDED' } },
    done: ({ gateway }) => gateway.refunded.size,
  },
};

async function measure({ api, server }: Seawall, request: JsonObject, runs: number, report: Report) {
  const ask = (dryRun: boolean) =>
    api(createRecovery, { body: { filter: { status: 'FAILED' }, ...request, dryRun } as never });
  const preview = await seconds(async () =>
    assert.equal(((await ask(true)) as RecoveryPreview).eligible, runs),
  );
  report({ what: 'Preview', value: 1000 * preview, unit: 'ms', atMost: 500 });

  let id = '';
  const confirmation = await seconds(async () => ({ id } = (await ask(false)) as { id: string }));
  report({ what: 'Confirmation', value: confirmation, unit: 's', atMost: 2 });

  let peak = 0;
  const took = await seconds(async () => {
    const { succeeded } = await until(async () => {
      peak = Math.max(peak, residentMiB(server.pid));
      const recovery = await api(getRecovery, { params: { id } });
      return recovery.status !== 'RUNNING' && recovery;
    }, PATIENCE_MS);
    assert.equal(succeeded, runs);
  });
  report({ what: 'Recovered', value: runs / took, unit: 'runs/s' });
  report({ what: "The server's peak memory", value: peak, unit: 'MiB' });
}

const runsAt = (size: number) => Math.ceil(100_000 * size);

export const recoveryScenarios: Scenario[] = [
  ...Object.entries(ACTIONS).map(([name, { request, done }]): Scenario => ({
    name: `recovery:${name}`,
    summary: 'The action on 100,000 three-step renewals',
    long: true,
    async run({ size, report }) {
      const [seawall, runs] = [await startSeawall(), runsAt(size)];
      const { mock } = await seedRuns(seawall, { runs, failed: name === 'undo' ? 0 : runs, over: 'minutes' });
      await measure(seawall, request, runs, report);
      if (done) assert.equal(done(mock), runs);
    },
  })),
  {
    name: 'recovery:cancel',
    summary: 'The action on 100,000 sleeping runs',
    long: true,
    async run({ size, report }) {
      const [seawall, runs] = [await startSeawall(), runsAt(size)];
      const workflow = await publish(seawall.api, { sleep: { type: 'DELAY', config: { seconds: 86_400 } } });
      await startMany(seawall.api, workflow, runs);
      await measure(seawall, { action: 'cancel', filter: { workflow } }, runs, report);
    },
  },
];
