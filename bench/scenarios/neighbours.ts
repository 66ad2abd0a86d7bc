import { once } from 'node:events';
import { countRuns } from '@/lib/contracts/monitor';
import { compiledPath } from '../chain3/programs';
import { HEAVY_WORK } from '../neighbours/heavy-work';
import { KINDS, startLightWork } from '../neighbours/light-work';
import type { HeavyMessage } from '../neighbours/play-heavy-work';
import { cleanUp } from '../support/clean-up';
import { percentile } from '../support/measure';
import { peakResidentMiB, startProcess } from '../support/processes';
import { DATABASES, type DatabaseKind, type Report, type Scenario } from '../support/scenario';
import { startSeawall } from '../support/seawall';

const HEAP_MIB = 1024;
/** The heap, and room for buffers and the embedded database. The same at every size. */
const MOST_RESIDENT_MIB = 1536;

async function play(name: string, database: DatabaseKind, size: number, report: Report): Promise<void> {
  const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}` };
  const { api, url, server } = await startSeawall({ database, env });
  const args = [compiledPath('neighbours/play-heavy-work'), name, url, String(size)];
  const heavy = startProcess(process.execPath, args, {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  }).child;
  const ready = new Promise((resolve) =>
    heavy.on('message', (message: HeavyMessage) => (message === 'ready' ? resolve(true) : report(message))),
  );
  server.child.once('exit', () => heavy.kill());
  const ended = once(heavy, 'exit');
  if ((await Promise.race([ready, ended])) !== true) throw new Error('The heavy work could not be set up');

  const light = await startLightWork(api);
  heavy.send('begin');
  await ended;
  const { latenessMs, errors, missing, repeated } = await light.stop();

  const isAlive = server.child.exitCode === null && server.child.signalCode === null;
  report({ what: 'The server died', value: Number(!isAlive), unit: 'times', atMost: 0 });
  if (!isAlive) return;
  if (heavy.exitCode !== 0) throw new Error('The heavy work could not be played to its end');
  const { FAILED } = await api(countRuns, { query: { workflow: light.workflows } });
  report({ what: 'Light runs in red', value: FAILED, atMost: 0 });
  if (errors.length > 0) console.error(errors[0]);
  report({
    what: 'Light runs refused, lost or repeated',
    value: errors.length + missing + repeated,
    atMost: 0,
  });
  for (const kind of KINDS) {
    const late = latenessMs(kind);
    const what = `Latest ${kind} of ${late.length} (median ${percentile(late, 0.5)} ms)`;
    report({ what, value: percentile(late, 1), unit: 'ms', atMost: 1000 });
  }
  report({ what: 'Peak memory', value: peakResidentMiB(server.pid), unit: 'MiB', atMost: MOST_RESIDENT_MIB });
}

export const neighbourScenarios = Object.entries(HEAVY_WORK).map(([name, { summary }]): Scenario => ({
  name: `neighbours:${name}`,
  summary,
  long: true,
  async run({ size, report, database: chosen }) {
    for (const database of chosen ? [chosen] : DATABASES) {
      await play(name, database, size, (figure) =>
        report({ ...figure, what: `${database}: ${figure.what}` }),
      );
      await cleanUp();
    }
  },
}));
