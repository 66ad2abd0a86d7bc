import { test } from 'vitest';
import { createApiClient } from '@/lib/testing/api-client';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { eventually } from '@/lib/testing/eventually';
import { freePort } from '@/lib/testing/free-port';
import { startPostgres } from '@/lib/testing/postgres';
import { startServerProcess } from '@/lib/testing/server-process';
import { sessionAs } from '@/lib/testing/sessions';
import { startTestApp } from '@/lib/testing/test-app';

test.concurrent(
  'SIGTERM lets a call in flight finish, and answers whoever waits',
  async ({ expect, onTestFinished }) => {
    const [database, destination] = await Promise.all([createTestDatabase(), startDestination()]);
    const server = await startServerProcess({ env: database.env });
    onTestFinished(() => server.kill().then(() => Promise.all([database.drop(), destination.close()])));
    let charging;
    const url = destination.on('/charge', (_, response) => void (charging = response));
    await server.api.post('/workflows', {
      name: 'pay',
      vertices: { charge: { type: 'GATEWAY', config: { url, method: 'POST' } } },
    });
    const waiting = server.api.post('/runs?wait=60', { workflow: 'pay' });
    await destination.waitFor('/charge');

    const exited = server.stop();
    await eventually(() =>
      server.api.get('/health').then(
        ({ status }) => status,
        () => 'refused',
      ),
    ).toBe('refused');
    charging.end();
    expect((await waiting).body.status).toBe('SUCCEEDED');
    expect(await exited).toBe(0);
    expect(destination.arrivals).toHaveLength(1);
  },
);

test.concurrent(
  'without its database it answers 503, signs nobody out, and comes back',
  async ({ expect, onTestFinished }) => {
    const [postgres, port] = await Promise.all([startPostgres(), freePort()]);
    await postgres.stop();
    const starting = startTestApp({ env: { DATABASE_URL: postgres.url, PORT: String(port) } });
    const api = createApiClient(`http://127.0.0.1:${port}`);
    const health = async () => (await api.get('/health')).status;
    await eventually(health).toBe(503);
    await postgres.start();
    const app = await starting;
    onTestFinished(() => app.close().finally(postgres.remove));
    expect(await health()).toBe(200);

    const user = createApiClient(app.url, await sessionAs(app, 'viewer'));
    await postgres.stop();
    const signIn = api.post('/auth/sign-in', { email: 'viewer@example.com', password: 'any' });
    const answers = await Promise.all([api.get('/health'), api.get('/secrets'), user.get('/me'), signIn]);
    expect(answers.map(({ body }) => body.status)).toEqual([503, 503, 503, 503]);
    expect(answers[2].headers.get('set-cookie')).toBeNull();

    await postgres.start();
    await eventually(async () => [await health(), (await user.get('/me')).status]).toEqual([200, 200]);
  },
);
