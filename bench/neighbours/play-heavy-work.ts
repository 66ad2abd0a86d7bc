// The heavy work's client and mock. They have a process of their own, so that they delay nothing that is measured.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { countRuns } from '@/lib/contracts/monitor';
import { createRecovery } from '@/lib/contracts/recoveries';
import { createApiClient } from '@/lib/testing/api-client';
import { publish } from '@/lib/testing/runs';
import { seconds } from '../support/measure';
import type { Figure } from '../support/scenario';
import { startHeavyMock } from './heavy-mock';
import { HEAVY_WORK } from './heavy-work';

export type HeavyMessage = Figure | 'ready';

const CANCEL_PATIENCE_MS = 60_000;

const [name = '', url = '', size] = process.argv.slice(2);
const api = createApiClient(url);
const tell = (message: HeavyMessage) => new Promise((sent) => process.send!(message, sent));
const workflows = new Set<string>();

await HEAVY_WORK[name]!.play({
  api,
  mock: await startHeavyMock(),
  size: Number(size),
  report: (figure) => void tell(figure),
  async publish(vertices, rest) {
    const workflow = await publish(api, vertices, rest);
    workflows.add(workflow);
    return workflow;
  },
  async begin() {
    await Promise.all([once(process, 'message'), tell('ready')]);
  },
});

/** A URL has no room for thousands of names, so it counts them a few hundred at a time. */
async function count(status: 'RUNNING' | 'FAILED'): Promise<number> {
  let sum = 0;
  for (const names = [...workflows]; names.length > 0;)
    sum += (await api(countRuns, { query: { workflow: names.splice(0, 300) } }))[status];
  return sum;
}

const isSelfLoop = name === 'self-loop';
// A loop over itself ends at a limit, in red. All the other work is legal.
await tell({ what: 'Heavy runs in red', value: await count('FAILED'), atMost: isSelfLoop ? undefined : 0 });
const running = await count('RUNNING');
const took = await seconds(async () => {
  if (running === 0) return;
  const selection = { filter: { workflow: [...workflows], status: ['RUNNING' as const] } };
  await api(createRecovery, { body: { action: 'cancel', reason: 'A benchmark', ...selection } });
  const deadline = Date.now() + CANCEL_PATIENCE_MS;
  while ((await count('RUNNING')) > 0 && Date.now() < deadline) await sleep(200);
});
await tell({ what: `Cancel ends the ${running} that are running in`, value: took, unit: 's', atMost: 10 });
process.exit(0);
