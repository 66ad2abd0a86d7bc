// Installs the last commit outside the checkout, as users do, and plays the demo with the installed command.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { getDemo, setDemoGateway } from '@/lib/contracts/demo';
import { countRuns } from '@/lib/contracts/monitor';
import { packagePath } from '@/lib/db/package-path';
import manifest from '@/package.json' with { type: 'json' };
import { createApiClient, TEST_ADMIN_TOKEN } from './api-client';
import { freePort } from './free-port';

const scratch = mkdtempSync(join(tmpdir(), 'seawall-package-'));
const env = {
  ...process.env,
  PORT: String(await freePort()),
  SEAWALL_ADMIN_TOKEN: TEST_ADMIN_TOKEN,
  SEAWALL_URL: '',
  SEAWALL_TOKEN: '',
};
const url = `http://127.0.0.1:${env.PORT}`;
const api = createApiClient(url);

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, stdio: ['ignore', 2, 2] });

async function checkConsole(signInLink: string): Promise<void> {
  const { headers } = await fetch(signInLink, { redirect: 'manual' });
  const cookie = headers
    .getSetCookie()
    .map((each) => each.split(';')[0])
    .join('; ');
  const page = await fetch(url, { headers: { cookie }, redirect: 'manual' });
  assert.equal(page.status, 200);
  const assets = (await page.text()).match(/\/_next\/static\/[\w./~-]+\.(js|css)/g);
  assert(assets);
  for (const asset of new Set(assets)) assert.equal((await fetch(url + asset)).status, 200, asset);
}

async function playDemo(name: string, source: string): Promise<void> {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--loglevel=error', source);
  const seawall = join(folder, 'node_modules/.bin/seawall');
  const demo = spawn(seawall, ['demo'], { cwd: folder, env, stdio: ['ignore', 'pipe', 2] });
  const exited = once(demo, 'exit');
  try {
    const link = await new Promise<string>((resolve, reject) => {
      createInterface(demo.stdout!).on('line', (line) => line.includes(url) && resolve(line.trim()));
      void exited.then(() => reject(new Error('The demo ended by itself')));
    });
    await checkConsole(link);
    while ((await api(countRuns, { query: { workflow: ['renewal'] } })).RUNNING) await sleep(200);
    await api(setDemoGateway, { body: { gateway: 'up' } });
    run(folder, seawall, 'retry', '--workflow=renewal', '--yes');
    const { ledger } = await api(getDemo);
    assert(ledger.chargedOnce >= 490 && !ledger.chargedTwice, JSON.stringify(ledger));
    console.log(`From the ${name} on Node ${process.version}: ${JSON.stringify(ledger)}`);
  } finally {
    demo.kill();
    await exited;
  }
}

try {
  const clone = join(scratch, 'clone');
  run(scratch, 'git', 'clone', '--quiet', packagePath(), clone);
  run(clone, 'npm', 'pack', '--loglevel=error');
  await playDemo('tarball', join(clone, `seawall-${manifest.version}.tgz`));
  await playDemo('repository', `git+file://${clone}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
