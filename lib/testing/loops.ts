import { listRuns } from '@/lib/contracts/monitor';
import type { JsonObject } from '@/lib/core/json';
import type { RunStatus } from '@/lib/core/status';
import type { ApiClient } from './api-client';
import { readRun, until } from './runs';

export const range = (length: number) => Array.from({ length }, (_, n) => n);

/** A FOR_EACH vertex over the run's input. */
export const loopOver = (workflow: string, config: JsonObject = {}): JsonObject => ({
  type: 'FOR_EACH',
  config: { items: '{{ input }}', workflow, ...config },
});

export const waitFor = (signal: string): JsonObject => ({ type: 'WAIT', config: { signal } });

/** Oldest first. */
export async function childrenOf(api: ApiClient, parent: string, ...status: RunStatus[]) {
  const query = { parent, limit: 100, status: status.length > 0 ? status : undefined };
  return (await api(listRuns, { query })).items.reverse();
}

export const whenInStatus = (api: ApiClient, id: string, status: RunStatus) =>
  until(async () => {
    const run = await readRun(api, id);
    return run.status === status && run;
  });
