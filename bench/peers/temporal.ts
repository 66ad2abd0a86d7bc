import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { freePort } from '@/lib/testing/free-port';
import { until } from '@/lib/testing/runs';
import { peerPath } from '../chain3/install-peers';
import { type Driver, oneByOne, stepCaller } from '../chain3/workload';
import { startProcess } from '../support/processes';
import { scratchFolder } from '../support/seawall';

const IN_FLIGHT = 32;
const POLLERS = 8;
const taskQueue = 'chain3';

const SETTINGS = [
  'frontend.enableServerVersionCheck=false',
  'system.enableActivityEagerExecution=true',
  'system.enableEagerWorkflowStart=true',
  'history.transferProcessorMaxPollRPS=1000',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
];

/** The development server, on SQLite with full syncs. It is not Temporal's production set-up. */
async function connectToNewServer(): Promise<NativeConnection> {
  const [port, folder] = [await freePort(), await scratchFolder()];
  const args = ['server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${port}`, '--log-level=error'];
  args.push(
    `--db-filename=${join(folder, 'temporal.db')}`,
    '--sqlite-pragma=journal_mode=WAL',
    '--sqlite-pragma=synchronous=FULL',
  );
  args.push(...SETTINGS.map((setting) => `--dynamic-config-value=${setting}`));
  const env = { NODE_ENV: 'production' as const, HOME: folder };
  await startProcess(peerPath('.tools/bin/temporal'), args, { env }).ready(/Server:/);
  return until(() => NativeConnection.connect({ address: `127.0.0.1:${port}` }).catch(() => undefined));
}

export async function start(backendUrl: string): Promise<Driver> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await connectToNewServer();
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: peerPath('temporal-workflow.ts'),
    activities: { callStep: stepCaller(backendUrl) },
    maxConcurrentWorkflowTaskExecutions: 100,
    maxConcurrentActivityTaskExecutions: 200,
    maxConcurrentWorkflowTaskPolls: POLLERS,
    maxConcurrentActivityTaskPolls: POLLERS,
    maxCachedWorkflows: 2500,
  });
  void worker.run();
  const { workflow } = new Client({ connection });
  return oneByOne(async (input) => {
    const handle = await workflow.start('chain', {
      taskQueue,
      workflowId: input.run,
      args: [input],
      requestEagerStart: true,
    });
    return handle.result();
  }, IN_FLIGHT);
}
