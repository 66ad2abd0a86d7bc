import { expect, test } from 'vitest';
import { LIMITS } from '@/lib/core/limits';
import { createApiClient } from '@/lib/testing/api-client';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, startMany, until } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { cookieFrom, TEST_PASSWORD, tokenOf } from '@/lib/testing/sessions';

const destination = forThisFile(startDestination);
const next = forThisFile(async () => {
  const database = await createTestDatabase();
  const server = await startServerProcess({ env: database.env, next: true });
  return { ...server, close: () => server.kill().then(database.drop) };
});

const visit = (path, headers) => fetch(next.url + path, { headers, redirect: 'manual' });
const publishTrivial = () => publish(next.api, { one: { type: 'TRANSFORM', config: { value: 1 } } });

test('a page needs a session, and its scripts carry the nonce of its policy', async () => {
  const stranger = await visit('/audit?q=a%20b');
  expect(stranger.status).toBe(303);
  expect(stranger.headers.get('location')).toMatch(/^\/sign-in\?next=%2Faudit%3Fq%3Da(%2520|%2B)b$/);

  const person = { name: 'Viewer', email: 'viewer@example.com', role: 'viewer' };
  const token = tokenOf((await next.api.post('/users', person)).body.link);
  const session = cookieFrom(await next.api.post('/auth/set-password', { token, password: TEST_PASSWORD }));
  const page = await visit('/audit', { ...session, 'x-nonce': 'chosen', 'x-demo': 'true' });
  const [, nonce] = /'nonce-([^']+)'/.exec(page.headers.get('content-security-policy'));
  const scripts = (await page.text()).match(/<script[^>]*>/g);
  expect([page.status, page.headers.get('x-frame-options')]).toEqual([200, 'DENY']);
  expect(scripts.filter((script) => !script.includes(`nonce="${nonce}"`))).toEqual([]);
});

test('the API answers as it does ahead of Next', async () => {
  const wrong = await next.api.request('OPTIONS', '/health');
  expect([wrong.status, wrong.headers.get('allow')]).toEqual([405, 'GET']);
  expect(wrong.headers.get('cache-control')).toContain('no-store');
  expect(wrong.headers.get('content-encoding')).toBeNull();
  expect((await next.api.get('/runs?segments=1')).body.detail).toContain('query.segments');
  const name = 'http://127.0.0.1:1';
  const path = `/destinations/${encodeURIComponent(name)}`;
  await next.api.patch(path, { paused: true });
  expect((await next.api.get(path)).body).toMatchObject({ name, paused: true });

  const workflow = await publishTrivial();
  await startMany(next.api, workflow, 300);
  const { text } = await next.api.get(`/runs/export?format=jsonl&workflow=${workflow}`);
  expect(text.trim().split('\n')).toHaveLength(300);
});

test('a body of the largest size arrives whole, and a larger one is refused with its cause', async () => {
  const batch = JSON.stringify({ workflow: await publishTrivial(), runs: [{ key: 'a' }, { key: 'b' }] });
  const upload = async (bytes) => (await next.api.post('/runs/batch', batch.padStart(bytes))).body;
  expect((await upload(LIMITS.batchBytes)).ids).toHaveLength(2);
  expect(await upload(LIMITS.batchBytes + 1)).toMatchObject({ status: 413 });
});

test('sign-in attempts are counted by the socket, whatever the client claims', async () => {
  const body = { email: 'guessed@example.com', password: 'a wrong password' };
  const guess = (n) =>
    createApiClient(next.url, { 'x-forwarded-for': `192.0.2.${n}` }).post('/auth/sign-in', body);
  const answers = await Promise.all([1, 2, 3, 4, 5, 6].map(guess));
  expect(answers.map(({ status }) => status).sort()).toEqual([401, 401, 401, 401, 401, 429]);
  const refusal = await until(() => next.logs.find((line) => line.includes('password refused')));
  expect(JSON.parse(refusal).address).toBe('127.0.0.1');
});

// Last, since it stops the server.
test('SIGTERM lets a call in flight finish, and answers whoever waits', async () => {
  let charging;
  const url = destination.on('/charge', (_, response) => void (charging = response));
  const waiting = next.api.post('/runs?wait=60', {
    workflow: await publish(next.api, { charge: call(url) }),
  });
  await destination.waitFor('/charge');

  const exited = next.stop();
  await until(() =>
    next.api.get('/health').then(
      () => false,
      () => true,
    ),
  );
  charging.end();
  expect((await waiting).body.status).toBe('SUCCEEDED');
  expect(await exited).toBe(0);
  expect(destination.arrivals).toHaveLength(1);
});
