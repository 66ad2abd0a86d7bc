import { packagePath } from '@/lib/db/package-path';
import { publish, startMany, until } from '@/lib/testing/runs';
import { publishChain3, seawallDrivers, startBackend } from '../chain3/seawall-driver';
import { makeInputs } from '../chain3/workload';
import { percentile, seconds } from '../support/measure';
import { startMock } from '../support/mock';
import { residentMiB, startProcess } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { type Seawall, startSeawall } from '../support/seawall';
import { keyed } from './workload';

const ROUNDS = 5;

/** The second server's chain3 throughput as a share of the first's: the median of rounds taken in turn. */
async function compareChain3(servers: [Seawall, Seawall], size: number): Promise<number> {
  const backendUrl = await startBackend();
  const drivers = await Promise.all(
    servers.map(async (seawall) => seawallDrivers(seawall, await publishChain3(seawall, backendUrl)).batch),
  );
  const shares: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const took: number[] = [];
    for (const driver of drivers)
      took.push(await seconds(() => driver.runAll(makeInputs(Math.round(8000 * size)))));
    // The first round warms up.
    if (round > 0) shares.push((100 * took[0]!) / took[1]!);
  }
  return percentile(shares, 0.5);
}

const hang: Scenario = {
  name: 'admission:hang',
  summary: 'One destination hangs with 10,000 steps waiting, and then with 50,000',
  async run({ size, report }) {
    const [untroubled, troubled, mock] = await Promise.all([startSeawall(), startSeawall(), startMock()]);
    const { api, server } = troubled;
    const workflow = await publish(api, {
      stuck: keyed(mock.on('/stuck', 'hang'), { destination: 'stuck' }),
    });
    let backlog = 0;
    async function growBacklog(to: number) {
      await startMany(api, workflow, to - backlog);
      backlog = to;
      await until(
        async () => ((await api.get('/destinations/stuck')).body as { inFlight: number }).inFlight >= 64,
      );
      const held = /^seawall_engine_held_runs (\d+)/m.exec((await api.get('/metrics')).text)?.[1];
      report({ what: `Runs in memory with ${to} waiting`, value: Number(held), atMost: 64 + 256 });
    }

    await growBacklog(Math.round(10_000 * size));
    const share = await compareChain3([untroubled, troubled], size);
    report({
      what: "Another destination's throughput, against no hang",
      value: share,
      unit: '%',
      atLeast: 90,
    });
    const before = residentMiB(server.pid);
    await growBacklog(Math.round(50_000 * size));
    report({
      what: `Growth of its ${Math.round(before)} MiB of memory`,
      value: residentMiB(server.pid) - before,
      unit: 'MiB',
    });
  },
};

/** From source, since the bundle's controller cannot be replaced. */
async function startFromSource(...preloads: string[]): Promise<Seawall> {
  const seawall = await startSeawall();
  await seawall.server.end('SIGTERM');
  const imports = ['tsx', ...preloads].flatMap((module) => ['--import', module]);
  const options = { env: seawall.env, cwd: packagePath() };
  await startProcess(process.execPath, [...imports, 'lib/cli/main.ts', 'start'], options).ready(
    / is running/,
  );
  return seawall;
}

const overhead: Scenario = {
  name: 'admission:overhead',
  summary: 'chain3 with admission, against a fixed pool of 512 calls in its place',
  async run({ size, report }) {
    const servers = await Promise.all([startFromSource('./bench/admission/bypass.ts'), startFromSource()]);
    report({
      what: 'Throughput with admission',
      value: await compareChain3(servers, size),
      unit: '%',
      atLeast: 90,
    });
  },
};

export const isolationScenarios = [hang, overhead];
