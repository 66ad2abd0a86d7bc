import type { JsonObject } from '@/lib/core/json';
import type { ApiClient } from '@/lib/testing/api-client';
import { call, publish, recover, startMany, whenAllEnded } from '@/lib/testing/runs';
import { seconds } from '../support/measure';
import { startMock } from '../support/mock';
import { startSeawall, type SeawallOptions } from '../support/seawall';

export const PATIENCE_MS = 300_000;

/** A write that its destination de-duplicates, so that it is resent after a 503. */
export const keyed = (url: string, config: JsonObject = {}, vertex: JsonObject = {}) =>
  call(url, { idempotent: true, ...config }, vertex);

export async function startWorld(options?: SeawallOptions) {
  const [seawall, mock] = await Promise.all([startSeawall(options), startMock()]);
  return { seawall, api: seawall.api, mock };
}

/** From the submission to the end of the last run. */
export async function runAll(api: ApiClient, workflow: string, count: number) {
  const startedAt = performance.now();
  await startMany(api, workflow, count);
  const { FAILED: red } = await whenAllEnded(api, workflow, PATIENCE_MS);
  return { red, took: (performance.now() - startedAt) / 1000 };
}

/** Three steps on one origin, as the peers were measured. Only the second is ever limited. */
export const publishRenewal = (api: ApiClient, origin: string) =>
  publish(api, {
    invoice: keyed(`${origin}/invoice`),
    charge: keyed(`${origin}/charge`, {}, { after: ['invoice'] }),
    receipt: keyed(`${origin}/receipt`, {}, { after: ['charge'] }),
  });

export async function retryAll(api: ApiClient, workflow: string) {
  let recovery!: Awaited<ReturnType<typeof recover>>;
  const took = await seconds(
    async () => (recovery = await recover(api, { action: 'retry', filter: { workflow } })),
  );
  return { recovery, took };
}
