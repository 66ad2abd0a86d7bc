import { buildSync } from 'esbuild';
import { packagePath } from '@/lib/db/package-path';
import { PROGRAMS } from './programs';

/**
 * The driver and the called service run as plain JavaScript. A TypeScript loader would leave a thread in each
 * that collects its garbage on every core 8 s after the start, in the midst of a measurement.
 */
export function compilePrograms(): void {
  buildSync({
    absWorkingDir: packagePath(),
    entryPoints: PROGRAMS.map((program) => `bench/${program}.ts`),
    outdir: 'bench',
    outbase: 'bench',
    entryNames: '[dir]/.compiled/[name]',
    chunkNames: 'chain3/.compiled/shared-[hash]',
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
  });
}
