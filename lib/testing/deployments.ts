import {
  createDeployment,
  getDeployment,
  type Deployment,
  type DeploymentRequest,
} from '@/lib/contracts/deployments';
import { countRuns } from '@/lib/contracts/monitor';
import { startBatch } from '@/lib/contracts/runs';
import type { Json, JsonObject } from '@/lib/core/json';
import type { ApiClient } from './api-client';
import { publish, until } from './runs';

export const GOOD = { work: { type: 'TRANSFORM', config: { value: 1 } } };
export const BAD = { work: { type: 'ASSERT', config: { that: 'false' } } };
export const AS_TOLD = { work: { type: 'ASSERT', config: { that: '!has(input.fail)' } } };

/** Publishes one version of a workflow for each set of vertices, and gives the calls that deploy tests make. */
export async function publishVersions(api: ApiClient, name: string, ...versions: JsonObject[]) {
  for (const vertices of versions) await publish(api, vertices, { name });
  const start = async (count: number, input: Json = {}) =>
    (
      await api(startBatch, {
        body: { workflow: name, runs: Array.from({ length: count }, () => ({ input })) },
      })
    ).ids;

  return {
    start,
    counts: (version?: number) => api(countRuns, { query: { workflow: [name], version } }),
    async deploy(request: Partial<DeploymentRequest> = {}) {
      const body = { version: 2, minStageSeconds: 0, ...request };
      const created = await api(createDeployment, { params: { name }, body });
      const read = () => api(getDeployment, { params: { id: created.id } });
      /** `feed` is called before each look, to keep runs coming. */
      const when = (holds: (deployment: Deployment) => boolean, feed?: () => Promise<unknown>) =>
        until(async () => {
          await feed?.();
          const deployment = await read();
          return holds(deployment) && deployment;
        }).catch(async (cause: unknown) => {
          throw new Error(`The deployment is now ${JSON.stringify(await read())}`, { cause });
        });
      return { ...created, read, until: when };
    },
  };
}
