import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import { packagePath } from '@/lib/db/package-path';
import { BUNDLE_OPTIONS } from '@/lib/scripts/bundle-options.js';
import { bundleProgram } from '../bundle-server';
import { createTestDatabase } from '../database';
import { plant, type PlantedBug } from './planted-bugs';
import type { SeedOptions, SeedResult } from './play-seed';

interface Options {
  bug?: PlantedBug;
  /** It will play little, so optimising PGlite's WebAssembly would take more CPU than it saves. */
  isBrief?: boolean;
}

const planting = (bug: PlantedBug): Plugin => ({
  name: 'planted bug',
  setup(build) {
    const contents = plant(bug);
    build.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      path === packagePath(bug.file) ? { contents, loader: 'ts' } : undefined,
    );
  },
});

/** A process that plays seeds on today's source, or on that source with one bug in it. Ask for one seed at a time. */
export async function startSimulator({ bug, isBrief }: Options = {}) {
  const [program, database] = await Promise.all([
    bundleProgram(fileURLToPath(new URL('./simulator-main.ts', import.meta.url)), {
      external: [...BUNDLE_OPTIONS.external!, '@electric-sql/pglite'],
      plugins: bug ? [planting(bug)] : [],
    }),
    createTestDatabase({ embedded: true }),
  ]);
  const child = fork(program, [database.options.dataDir], {
    execArgv: isBrief ? ['--liftoff-only'] : [],
  });
  const exited = once(child, 'exit');
  async function nextMessage<Message>(): Promise<Message> {
    const died = exited.then(() => Promise.reject(new Error('The simulator has exited')));
    return (await Promise.race([once(child, 'message'), died]))[0] as Message;
  }

  await nextMessage();
  return {
    play(options: SeedOptions): Promise<SeedResult> {
      child.send(options);
      return nextMessage();
    },
    async close(): Promise<void> {
      if (child.connected) child.disconnect();
      await exited;
      await database.drop();
    },
  };
}
