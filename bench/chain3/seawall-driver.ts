import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearer } from '@/lib/contracts/call-route';
import type { RunCounts } from '@/lib/contracts/monitor';
import { LIMITS } from '@/lib/core/limits';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { call, publish } from '@/lib/testing/runs';
import { startProcess } from '../support/processes';
import type { Seawall } from '../support/seawall';
import { compiledPath } from './programs';
import { type Driver, jsonClient, oneByOne, PADDING, STEPS, type Value } from './workload';

/** As many as Restate is driven with. */
const IN_FLIGHT = 256;

export async function startBackend(): Promise<string> {
  return startProcess(process.execPath, [compiledPath('chain3/backend')]).ready();
}

/** Plain POSTs, so each send is announced on disk before it leaves. */
export function publishChain3({ api }: Seawall, backendUrl: string): Promise<string> {
  const vertices = STEPS.map((step) => {
    const before = step === 1 ? 'input' : `steps.step${step - 1}.body`;
    const body = { run: `{{ ${before}.run }}`, step, value: `{{ ${before}.value }}`, pad: PADDING };
    return [
      `step${step}`,
      call(`${backendUrl}/step/${step}`, { body }, { after: step === 1 ? [] : [`step${step - 1}`] }),
    ];
  });
  return publish(api, Object.fromEntries(vertices), { output: '{{ steps.step3.body }}' });
}

export function seawallDrivers({ url }: Seawall, workflow: string): Record<'batch' | 'single', Driver> {
  const api = jsonClient(url, IN_FLIGHT, bearer(TEST_ADMIN_TOKEN));
  const counts = () => api<RunCounts>(`/api/v1/runs/counts?workflow=${workflow}`);
  const runOne = async (input: Value) =>
    (await api<{ output: Value }>('/api/v1/runs?wait=60', { workflow, input })).output;

  async function runAll(inputs: Value[]): Promise<void> {
    const before = await counts();
    for (let from = 0; from < inputs.length; from += LIMITS.batchRuns) {
      const runs = inputs.slice(from, from + LIMITS.batchRuns).map((input) => ({ input }));
      await api('/api/v1/runs/batch', { workflow, runs });
    }
    let after = await counts();
    for (; after.RUNNING > 0; after = await counts()) await sleep(Math.min(250, 5 + after.RUNNING / 20));
    assert.equal(after.SUCCEEDED - before.SUCCEEDED, inputs.length);
  }

  return { batch: { runOne, runAll }, single: oneByOne(runOne, IN_FLIGHT) };
}
