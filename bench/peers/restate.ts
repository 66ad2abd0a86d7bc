import { once } from 'node:events';
import { createServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { availableParallelism } from 'node:os';
import * as restate from '@restatedev/restate-sdk';
import { freePort } from '@/lib/testing/free-port';
import { until } from '@/lib/testing/runs';
import { peerPath } from '../chain3/install-peers';
import { type Driver, jsonClient, oneByOne, stepCaller, STEPS, type Value } from '../chain3/workload';
import { startProcess } from '../support/processes';
import { scratchFolder } from '../support/seawall';

const IN_FLIGHT = 256;

/** Its defaults, syncs included, but for loopback addresses, no telemetry, and one partition for each core. */
async function startServer() {
  const [node, admin, ingress] = [await freePort(), await freePort(), await freePort()];
  const program = peerPath(
    `node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`,
  );
  startProcess(program, ['--no-logo', '--base-dir', await scratchFolder()], {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      NODE_ENV: 'production',
      RESTATE_LISTEN_MODE: 'tcp',
      RESTATE_BIND_IP: '127.0.0.1',
      RESTATE_BIND_ADDRESS: `127.0.0.1:${node}`,
      RESTATE_ADVERTISED_ADDRESS: `http://127.0.0.1:${node}/`,
      RESTATE_ADMIN__BIND_ADDRESS: `127.0.0.1:${admin}`,
      RESTATE_INGRESS__BIND_ADDRESS: `127.0.0.1:${ingress}`,
      RESTATE_DEFAULT_NUM_PARTITIONS: String(availableParallelism()),
      RESTATE_DISABLE_TELEMETRY: 'true',
      RESTATE_DISABLE_PROMETHEUS: 'true',
      RESTATE_LOG_FILTER: 'error',
    },
  });
  const manage = jsonClient(`http://127.0.0.1:${admin}`, 1);
  await until(() =>
    manage('/query', { query: 'select count(*) from sys_invocation_status' }).catch(() => false),
  );
  return { manage, invoke: jsonClient(`http://127.0.0.1:${ingress}`, IN_FLIGHT) };
}

export async function start(backendUrl: string, variant: string): Promise<Driver> {
  const callStep = stepCaller(backendUrl);
  const run = async (context: restate.Context, input: Value) => {
    let value = input;
    for (const step of STEPS) value = await context.run(`step${step}`, () => callStep(step, value));
    return value;
  };
  const definition = { name: 'chain', handlers: { run } };
  const handler = restate.createEndpointHandler({
    services: [variant === 'workflow' ? restate.workflow(definition) : restate.service(definition)],
    logger: ({ level }, ...message) => level === 'error' && console.error(...message),
  });
  const endpoint = createServer(handler).listen(0, '127.0.0.1');
  await once(endpoint, 'listening');

  const { manage, invoke } = await startServer();
  await manage('/deployments', { uri: `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}` });
  return oneByOne(
    (input) => invoke(variant === 'workflow' ? `/chain/${input.run}/run` : '/chain/run', input),
    IN_FLIGHT,
  );
}
