import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { seawallCommand } from '@/lib/testing/cli';
import { createTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTcpProxy } from '@/lib/testing/tcp-proxy';

const database = forThisFile(async () => {
  const { env, drop } = await createTestDatabase();
  const url = new URL(env.DATABASE_URL);
  const proxy = await startTcpProxy(Number(url.port));
  url.port = String(proxy.port);
  return { proxy, env: { ...env, DATABASE_URL: url.href }, close: () => (proxy.close(), drop()) };
});

const seawall = (...args) =>
  promisify(execFile)(process.execPath, seawallCommand(...args), {
    cwd: database.env.SEAWALL_DATA_DIR,
    env: { PATH: process.env.PATH, ...database.env },
  });

test.each([
  ['backup all.gz', 'workflow_version'],
  ['recover-admin admin@example.com', 'audit'],
])('%s says that it lost the database', async (command, table) => {
  database.proxy.loseAnswerTo((chunk) => chunk.includes(table));
  await expect(seawall(...command.split(' '))).rejects.toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/^The connection to the database was lost .*\n$/m),
  });
});

test('a pipe that closes is not taken for the database', async () => {
  const backup = seawall('backup', '-');
  backup.child.stdout.destroy();
  await expect(backup).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Could not write to standard output'),
  });
});
