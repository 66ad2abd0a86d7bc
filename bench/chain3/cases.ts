import { pathToFileURL } from 'node:url';
import { cleanUp } from '../support/clean-up';
import { type SeawallOptions, startSeawall } from '../support/seawall';
import { compiledPath, type Program } from './programs';
import { publishChain3, seawallDrivers, startBackend } from './seawall-driver';
import { type Chain3Result, type Driver, measureChain3 } from './workload';

export interface Case {
  engine: string;
  submitted: string;
  start(backendUrl: string): Promise<Driver>;
}

const ONE_BY_ONE = 'one HTTP request for each run';
const IN_BATCHES = 'HTTP batches of 10,000';

const seawall =
  (database: SeawallOptions['database'], submit: 'batch' | 'single') => async (backendUrl: string) => {
    const running = await startSeawall({ database });
    return seawallDrivers(running, await publishChain3(running, backendUrl))[submit];
  };

/** By a path that the compiler does not follow, since the peers' packages are installed only on demand. */
const peer = (program: Program, variant?: string) => async (backendUrl: string) => {
  const module = (await import(pathToFileURL(compiledPath(program)).href)) as {
    start(url: string, variant?: string): Promise<Driver>;
  };
  return module.start(backendUrl, variant);
};

export const SEAWALL_CASES = {
  batch: { engine: 'Seawall, PostgreSQL', submitted: IN_BATCHES, start: seawall('postgres', 'batch') },
  single: { engine: 'Seawall, PostgreSQL', submitted: ONE_BY_ONE, start: seawall('postgres', 'single') },
  embedded: { engine: 'Seawall, embedded', submitted: IN_BATCHES, start: seawall('embedded', 'batch') },
} satisfies Record<string, Case>;

export const PEER_CASES = {
  restateWorkflow: {
    engine: 'Restate, workflow',
    submitted: ONE_BY_ONE,
    start: peer('peers/restate', 'workflow'),
  },
  restateService: {
    engine: 'Restate, service',
    submitted: ONE_BY_ONE,
    start: peer('peers/restate', 'service'),
  },
  dbos: { engine: 'DBOS', submitted: 'one call in its own process for each run', start: peer('peers/dbos') },
  temporal: {
    engine: 'Temporal, development server',
    submitted: 'one gRPC call for each run',
    start: peer('peers/temporal'),
  },
} satisfies Record<string, Case>;

export async function playCase({ start }: Case, size: number): Promise<Chain3Result> {
  try {
    const backendUrl = await startBackend();
    return await measureChain3(await start(backendUrl), backendUrl, 10 * size);
  } finally {
    await cleanUp();
  }
}
