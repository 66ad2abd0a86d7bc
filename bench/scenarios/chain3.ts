import { publishChain3, seawallDrivers, startBackend } from '../chain3/seawall-driver';
import { measureChain3 } from '../chain3/workload';
import type { Scenario } from '../support/scenario';
import { startSeawall } from '../support/seawall';

const CASES = [
  { name: 'batch', database: 'postgres', submit: 'batch' },
  { name: 'single', database: 'postgres', submit: 'single' },
  { name: 'embedded', database: 'embedded', submit: 'batch' },
] as const;

export const chain3Scenarios: Scenario[] = CASES.map(({ name, database, submit }) => ({
  name: `chain3:${name}`,
  summary: `Three chained HTTP steps on ${database}, ${submit === 'batch' ? 'in batches' : 'one request for each run'}`,
  async run({ size, report }) {
    const [seawall, backendUrl] = await Promise.all([startSeawall({ database }), startBackend()]);
    const driver = seawallDrivers(seawall, await publishChain3(seawall, backendUrl))[submit];
    const { runsPerSecond, p50Ms, p99Ms } = await measureChain3(driver, backendUrl, 10 * size);
    report({ what: 'Throughput', value: runsPerSecond, unit: 'runs/s' });
    report({ what: 'One run at a time, p50', value: p50Ms, unit: 'ms' });
    report({ what: 'One run at a time, p99', value: p99Ms, unit: 'ms' });
  },
}));
