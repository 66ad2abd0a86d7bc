import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { seawallCommand } from '@/lib/testing/cli';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);

const retention = (...args: string[]) =>
  promisify(execFile)(process.execPath, seawallCommand('retention', ...args), {
    env: { PATH: process.env.PATH, SEAWALL_URL: app.url, SEAWALL_TOKEN: TEST_ADMIN_TOKEN },
  });

test('it shows and changes the retention, and shortens it only when told twice', async () => {
  await expect(retention('7')).rejects.toMatchObject({ stderr: expect.stringContaining('Add --yes') });
  expect((await retention()).stdout).toBe('Closed runs are kept for 30 days. No admin has set this yet.\n');
  expect((await retention('forever')).stdout).toContain('kept for ever. Set by');
  expect(JSON.parse((await retention('0.5', '--yes', '--json')).stdout)).toMatchObject({ days: 0.5 });
});
