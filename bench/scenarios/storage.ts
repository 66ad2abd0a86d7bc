import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { countRuns } from '@/lib/contracts/monitor';
import { MIB } from '@/lib/core/limits';
import { packagePath } from '@/lib/db/package-path';
import { seedRuns } from '../seed/seed-runs';
import { seconds } from '../support/measure';
import { startProcess } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { scratchFolder, startBenchPostgres, startSeawall } from '../support/seawall';

/** Zero for a process that has just ended. */
const peakMiB = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;

export const storageScenarios: Scenario[] = [
  {
    name: 'storage:backup',
    summary: '100,000 three-step runs through a backup, a restore into the embedded database and a move back',
    long: true,
    async run({ size, report }) {
      const runs = Math.ceil(100_000 * size);
      const source = await startSeawall();
      await seedRuns(source, { runs, failed: Math.ceil(runs / 10) });
      const counts = await source.api(countRuns);
      const file = join(await scratchFolder(), 'backup.gz');

      async function time(what: string, args: string[], env: Record<string, string>) {
        const { child, pid } = startProcess(process.execPath, [packagePath('dist/main.js'), ...args], {
          env: { ...source.env, ...env },
        });
        let peak = 0;
        const watch = setInterval(() => (peak = Math.max(peak, peakMiB(pid))), 100);
        const took = await seconds(() => once(child, 'exit'));
        clearInterval(watch);
        assert.equal(child.exitCode, 0);
        report({ what, value: took, unit: 's' });
        report({ what: 'Its peak memory', value: peak, unit: 'MiB' });
      }

      await time('Backup of PostgreSQL', ['backup', file], {});
      report({ what: 'The file', value: statSync(file).size / MIB, unit: 'MiB' });
      await source.server.end();

      const embedded = { DATABASE_URL: '', SEAWALL_DATA_DIR: await scratchFolder() };
      await time('Restore into the embedded database', ['restore', file], embedded);
      const { server } = await startSeawall({ database: 'embedded', env: embedded });
      await time('Backup of that, while it serves', ['backup', file], embedded);
      await server.end('SIGTERM');

      const { url } = await startBenchPostgres();
      await time('Move to PostgreSQL', ['move'], { ...embedded, DATABASE_URL: url });
      assert.deepEqual(await (await startSeawall({ database: { url } })).api(countRuns), counts);
    },
  },
];
