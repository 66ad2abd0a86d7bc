import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { packagePath } from '@/lib/db/package-path';

test("the console's own port answers only requests that come through the server", async ({
  onTestFinished,
}) => {
  const thread = new Worker(packagePath('lib/server/console/thread.js'), {
    workerData: { pass: 'right', dir: packagePath(), dev: false },
    env: { NODE_ENV: 'production' },
    execArgv: [],
    stdout: true,
  });
  onTestFinished(async () => void (await thread.terminate()));
  const [{ address, port }] = await once(thread, 'message');
  const open = (headers) => fetch(`http://${address}:${port}/sign-in`, { headers });

  expect(address).toBe('127.0.0.1');
  await expect(open({})).rejects.toThrow('fetch failed');
  await expect(open({ 'x-pass': 'wrong' })).rejects.toThrow('fetch failed');
  expect((await open({ 'x-pass': 'right' })).status).toBe(200);
});
