// @ts-check
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { run } from './run.js';

/** The headless shell comes first: it is the same engine, without the browser's own windows to draw. */
const NAMES = [
  'chromium-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
];
const ON_MACOS = ['Chromium', 'Google Chrome'].map(
  (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
);

/** CHROMIUM_PATH, or one on PATH, or the one that Playwright downloaded. */
export async function findChromium() {
  if (process.env.CHROMIUM_PATH) return process.env.CHROMIUM_PATH;
  const folders = (process.env.PATH ?? '').split(delimiter);
  const { chromium } = await import('@playwright/test');
  return [
    ...NAMES.flatMap((name) => folders.map((folder) => join(folder, name))),
    ...ON_MACOS,
    chromium.executablePath(),
  ].find((path) => existsSync(path));
}

export async function installChromium() {
  if (await findChromium()) return;
  console.error('Installing Chromium');
  const fromDebian = () =>
    run(['apt-get', 'update']) &&
    run(['apt-get', 'install', '--yes', '--no-install-recommends', 'chromium-headless-shell'], {
      env: { DEBIAN_FRONTEND: 'noninteractive' },
    });
  if (process.getuid?.() === 0 && existsSync('/etc/debian_version') && fromDebian()) return;
  if (run(['playwright', 'install', '--no-shell', 'chromium'])) return;
  console.error('Chromium could not be installed. Install it, or set CHROMIUM_PATH, for the browser tests.');
}
