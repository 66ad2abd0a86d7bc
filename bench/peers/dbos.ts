import { DBOS } from '@dbos-inc/dbos-sdk';
import { type Driver, oneByOne, stepCaller, STEPS, type Value } from '../chain3/workload';
import { startBenchPostgres } from '../support/seawall';

const IN_FLIGHT = 64;

export async function start(backendUrl: string): Promise<Driver> {
  const callStep = stepCaller(backendUrl);
  const chain = DBOS.registerWorkflow(
    async (input: Value) => {
      let value = input;
      for (const step of STEPS)
        value = await DBOS.runStep(() => callStep(step, value), { name: `step${step}` });
      return value;
    },
    { name: 'chain' },
  );
  const { url } = await startBenchPostgres();
  DBOS.setConfig({
    name: 'chain3',
    systemDatabaseUrl: url,
    systemDatabasePoolSize: 20,
    enableOTLP: false,
    logLevel: 'error',
  });
  await DBOS.launch();
  return oneByOne(async (input) => {
    const handle = await DBOS.startWorkflow(chain, { workflowID: input.run })(input);
    return handle.getResult();
  }, IN_FLIGHT);
}
