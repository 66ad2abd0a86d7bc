import { randomUUID } from 'node:crypto';
import { countRuns } from '@/lib/contracts/monitor';
import { createRecovery, getRecovery, type Recovery } from '@/lib/contracts/recoveries';
import { getRun, type Run, startBatch, startRun } from '@/lib/contracts/runs';
import { clock } from '@/lib/core/clock';
import type { Json, JsonObject } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import type { ApiClient } from './api-client';
import { testClock } from './test-clock';

/** Gives the first truthy answer. It asks again each time that the engine has done something and come to rest. */
export async function until<Value>(ask: () => Value | Promise<Value>, timeoutMs = 45_000) {
  const startedAt = clock.monotonic();
  for (;;) {
    const value = await ask();
    if (value) return value as Exclude<Value, false | undefined | null | 0 | ''>;
    const waitedMs = clock.monotonic() - startedAt;
    if (waitedMs > timeoutMs) throw new Error(`Still waiting for ${ask.toString()}`);
    // A long wait would otherwise spend more on asking than the engine spends on its work.
    await testClock.nextRest(Math.min(2 + waitedMs / 8, 200), Math.min(20 + waitedMs / 2, 200));
  }
}

/** A GATEWAY vertex. It is a POST unless `config` says otherwise. */
export const call = (url: string, config: JsonObject = {}, vertex: JsonObject = {}): JsonObject => ({
  type: 'GATEWAY',
  config: { url, method: 'POST', ...config },
  ...vertex,
});

/** Publishes a workflow under a name of its own, and gives the name. */
export async function publish(api: ApiClient, vertices: JsonObject, rest: JsonObject = {}): Promise<string> {
  const definition = { name: `test-${randomUUID().slice(0, 8)}`, vertices, ...rest };
  const { status, text } = await api.post('/workflows', definition);
  if (status !== 201) throw new Error(`Publishing answered ${text}`);
  return definition.name;
}

export const runToEnd = (api: ApiClient, workflow: string, input: Json = {}): Promise<Run> =>
  api(startRun, { query: { wait: 50 }, body: { workflow, input } });

export const readRun = (api: ApiClient, id: string): Promise<Run> => api(getRun, { params: { id } });

export const whenEnded = (api: ApiClient, id: string): Promise<Run> =>
  until(async () => {
    const run = await readRun(api, id);
    return run.status !== 'RUNNING' && run;
  });

/** Starts `count` runs whose inputs are `{n: 0}`, `{n: 1}` and so on. */
export async function startMany(api: ApiClient, workflow: string, count: number): Promise<string[]> {
  const ids: string[] = [];
  while (ids.length < count) {
    const length = Math.min(count - ids.length, LIMITS.batchRuns);
    const runs = Array.from({ length }, (_, n) => ({ input: { n: ids.length + n } }));
    ids.push(...(await api(startBatch, { body: { workflow, runs } })).ids);
  }
  return ids;
}

/** The counts by status, once none of the workflow's runs is running. */
export const whenAllEnded = (api: ApiClient, workflow: string, timeoutMs?: number) =>
  until(async () => {
    const counts = await api(countRuns, { query: { workflow: [workflow] } });
    return counts.RUNNING === 0 && counts;
  }, timeoutMs);

export const whenRecoveryStops = (api: ApiClient, id: string): Promise<Recovery> =>
  until(async () => {
    const recovery = await api(getRecovery, { params: { id } });
    return recovery.status !== 'RUNNING' && recovery;
  });

/** Confirms a recovery, and gives it once it is done or has paused. */
export async function recover(api: ApiClient, request: JsonObject): Promise<Recovery> {
  const created = await api(createRecovery, { body: { reason: 'A test', ...request } as never });
  return whenRecoveryStops(api, (created as { id: string }).id);
}
