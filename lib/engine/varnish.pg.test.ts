import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startChild } from '@/lib/testing/child-process';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { freePort } from '@/lib/testing/free-port';
import { findProgram, lacks } from '@/lib/testing/programs';
import { call, publish, readRun, recover, runToEnd, until } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

/** Varnish with its built-in rules, in front of a backend. */
async function startProxiedBackend() {
  const [backend, port] = await Promise.all([startDestination(), freePort()]);
  const folder = await mkdtemp(join(tmpdir(), 'seawall-varnish-'));
  const addresses = ['-a', `127.0.0.1:${port}`, '-b', new URL(backend.url).host];
  const unmanaged = ['-F', '-j', 'none', '-T', 'none', '-n', folder];
  const varnish = startChild(findProgram('varnishd'), [...addresses, ...unmanaged], { stdio: 'ignore' });
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetch(url).catch(() => undefined));
  return {
    backend,
    url,
    async close() {
      await varnish.end('SIGTERM');
      await backend.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

describe
  .skipIf(lacks('varnish'))
  .concurrent('behind Varnish, a backend that books a charge and drops the connection', () => {
    const app = forThisFile(startTestApp);
    const proxied = forThisFile(startProxiedBackend);

    async function charge(path, replies, config = {}) {
      proxied.backend.on(path, ...replies);
      const undo = { url: `${proxied.url}${path}/refund`, method: 'POST' };
      const vertex = call(
        proxied.url + path,
        { destination: path, body: { amount: 100 }, ...config },
        { undo },
      );
      return runToEnd(app.api, await publish(app.api, { charge: vertex }));
    }

    test.for([
      ['once', ['reset', 200]],
      ['always', ['reset']],
    ])('%s gets one charge, which is in doubt', async ([path, replies]) => {
      const run = await charge(`/${path}`, replies);
      expect(run).toMatchObject({
        status: 'FAILED',
        error: { httpStatus: 503, effect: 'unknown', sends: 1 },
      });
      expect(run.steps.charge.attempts[0].response.headers).toMatchObject({
        server: 'Varnish',
        'retry-after': '5',
      });
      expect(await recover(app.api, { action: 'retry', runIds: [run.id] })).toMatchObject({ skipped: 1 });
      expect(proxied.backend.arrivalsAt(`/${path}`)).toHaveLength(1);
    });

    test('is not taken by Undo for unsent, and is refunded once an operator has confirmed the charge', async () => {
      const { api } = app;
      const runIds = [(await charge('/undone', ['reset'])).id];
      const preview = await api.post('/recoveries', { action: 'undo', runIds, dryRun: true });
      expect(preview.body).toMatchObject({
        eligible: 0,
        skips: [{ reason: 'undo_uncertain' }],
        notUndone: [{ vertex: 'charge' }],
      });
      await recover(api, { action: 'undo', runIds });
      expect((await readRun(api, runIds[0])).status).toBe('FAILED');

      await recover(api, { action: 'resolve', mode: 'continue', output: { status: 200 }, runIds });
      await recover(api, { action: 'undo', runIds });
      expect((await readRun(api, runIds[0])).status).toBe('UNDONE');
      expect(proxied.backend.arrivalsAt('/undone/refund')).toHaveLength(1);
    });

    test('gets a keyed charge again under the same key', async () => {
      expect((await charge('/keyed', ['reset', 200], { idempotent: true })).status).toBe('SUCCEEDED');
      const [first, ...resends] = proxied.backend.arrivalsAt('/keyed');
      expect(first.key).toBeTruthy();
      expect(resends.map(({ key }) => key)).toEqual([first.key]);
    });
  });
