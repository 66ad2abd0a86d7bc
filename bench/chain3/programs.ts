import { packagePath } from '@/lib/db/package-path';

export const PROGRAMS = [
  'chain3/backend',
  'chain3/play-case',
  'neighbours/play-heavy-work',
  'peers/dbos',
  'peers/restate',
  'peers/temporal',
] as const;

export type Program = (typeof PROGRAMS)[number];

/** Beside its source, where Node finds the same packages for it. */
export const compiledPath = (program: Program) =>
  packagePath(`bench/${program.replace('/', '/.compiled/')}.js`);
