#!/usr/bin/env node
// @ts-check
import { existsSync } from 'node:fs';
import { make } from './make.js';
import { inRoot } from './run.js';

// An installed package comes built, and without the sources.
if (existsSync(inRoot('lib/cli'))) {
  const servesConsole = ['start', 'demo'].includes(process.argv[2] ?? '');
  await make(servesConsole ? ['client', 'server', 'console'] : ['client', 'server'], { tools: false });
}
await import(new URL('../../dist/main.js', import.meta.url).href);
