// Installs the last commit outside the checkout, as users do, and plays the demo with the installed command.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getDemo, setDemoGateway } from '@/lib/contracts/demo';
import { packagePath } from '@/lib/db/package-path';
import manifest from '@/package.json' with { type: 'json' };
import { startChild } from './child-process';
import { whenAllEnded } from './runs';
import { planServer } from './server-process';
import { cookieFrom } from './sessions';

const scratch = mkdtempSync(join(tmpdir(), 'seawall-package-'));
const { url, api, env: serverEnv } = await planServer({ SEAWALL_URL: '', SEAWALL_TOKEN: '' });
// The NODE_ENV of a server would keep npm from installing what a build needs.
const env = { ...process.env, ...serverEnv, NODE_ENV: process.env.NODE_ENV };

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, stdio: ['ignore', 2, 2] });

async function checkConsole(signInLink: string): Promise<void> {
  const headers = cookieFrom(await fetch(signInLink, { redirect: 'manual' }));
  const page = await fetch(url, { headers, redirect: 'manual' });
  assert.equal(page.status, 200);
  const assets = (await page.text()).match(/\/_next\/static\/[\w./~-]+\.(js|css)/g);
  assert(assets);
  for (const asset of new Set(assets)) assert.equal((await fetch(url + asset)).status, 200, asset);
}

/** The package was built in another folder, so this also shows that its build holds no absolute path. */
async function checkNextStart(folder: string): Promise<void> {
  const args = ['start', 'node_modules/seawall', '--hostname=127.0.0.1'];
  const next = startChild(join(folder, 'node_modules/.bin/next'), args, { cwd: folder, env });
  try {
    await next.ready(/ is running/);
    assert.equal((await api.get('/health')).status, 200);
    assert.equal((await fetch(`${url}/sign-in`)).status, 200);
  } finally {
    await next.end('SIGTERM');
  }
}

async function playDemo(name: string, source: string): Promise<void> {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--loglevel=error', source);
  const seawall = join(folder, 'node_modules/.bin/seawall');
  const demo = startChild(seawall, ['demo'], { cwd: folder, env });
  try {
    await checkConsole((await demo.ready(/auth\/link/)).trim());
    await whenAllEnded(api, 'renewal');
    await api(setDemoGateway, { body: { gateway: 'up' } });
    run(folder, seawall, 'retry', '--workflow=renewal', '--yes');
    const { ledger } = await api(getDemo);
    assert(ledger.chargedOnce >= 490 && !ledger.chargedTwice, JSON.stringify(ledger));
    console.log(`From the ${name} on Node ${process.version}: ${JSON.stringify(ledger)}`);
  } finally {
    await demo.end('SIGTERM');
  }
  await checkNextStart(folder);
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
