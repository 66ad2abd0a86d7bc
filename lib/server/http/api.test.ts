import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { json, route } from '@/lib/contracts/route';
import { MIB } from '@/lib/core/limits';
import { handle } from '@/lib/features/endpoint';
import { content, withStatus } from '@/lib/features/reply';
import { createApiClient } from '@/lib/testing/api-client';
import { createLog } from '../log';
import { createApi } from './api';
import { listen } from './listener';

const open = (method, path, shape = {}) =>
  route(method, path, { summary: '', access: 'public', status: 200, ...shape });
const byId = { params: z.object({ id: z.string() }) };
const logs = [];
const seen = { chunks: 0, closed: false, signal: undefined };

async function* endless() {
  try {
    for (; ; seen.chunks++) yield 'x'.repeat(MIB);
  } finally {
    seen.closed = true;
  }
}

async function* failing(after) {
  if (after) yield 'first';
  throw new Error('the source broke');
}

const endpoints = [
  handle(open('GET', '/things/:id', byId), ({ params }) => params),
  handle(open('GET', '/things/counts'), () => withStatus(202, 'counts')),
  handle(open('DELETE', '/things/:id', { ...byId, status: 204 }), () => {}),
  handle(
    open('GET', '/search', { query: z.strictObject({ limit: z.coerce.number().max(9) }) }),
    ({ query }) => query,
  ),
  handle(
    open('POST', '/batch', { body: z.strictObject({ runs: z.array(z.strictObject({ input: json })) }) }),
    ({ body }) => body,
  ),
  handle(open('POST', '/bytes', { rawBody: ['*/*'], maxBodyBytes: 1024 }), ({ raw }) => raw.toString('hex')),
  handle(open('GET', '/endless'), () => content(endless(), 'text/plain', { filename: 'a"\r\nb.csv' })),
  handle(open('GET', '/failing/:id', byId), ({ params }) =>
    content(failing(params.id === 'late'), 'text/plain'),
  ),
  handle(open('GET', '/waiting'), ({ request }) => once((seen.signal = request.signal), 'abort')),
  handle(open('GET', '/error/:id', byId), ({ params }) => {
    throw Object.assign(new Error('internal words'), { code: params.id, detail: 'a private row' });
  }),
];

let listener, api;
beforeAll(async () => {
  listener = await listen('127.0.0.1', 0);
  const log = createLog('info', { write: (line) => logs.push(line) });
  listener.handlers = { api: createApi(endpoints, { log }, { url: 'https://seawall.example.com' }) };
  api = createApiClient(listener.url, {});
});
afterAll(() => listener.close());

const raw = (path, options) => request(`${listener.url}/api/v1${path}`, options).on('error', () => {});

test('a fixed segment wins over a parameter, for the methods that it has', async () => {
  expect(await api.get('/things/counts')).toMatchObject({ status: 202, body: 'counts' });
  expect((await api.get('/things/a%2Fb%20%C3%A9')).body).toEqual({ id: 'a/b é' });
  expect(await api.delete('/things/counts')).toMatchObject({ status: 204, text: '' });
  expect(await api.request('HEAD', '/things/1')).toMatchObject({ status: 200, text: '' });
});

test('an unknown path or method is a problem', async () => {
  const missing = await api.get('/things/');
  expect(missing.headers.get('content-type')).toBe('application/problem+json');
  expect(missing.body).toMatchObject({ type: 'about:blank', title: 'Not Found', status: 404 });
  const wrong = await api.put('/things/1');
  expect([wrong.status, wrong.headers.get('allow')]).toEqual([405, 'GET, DELETE']);
});

const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);

test.each([
  ['GET', '/things/%E9', undefined, 'id: is not percent-encoded UTF-8'],
  ['GET', '/things/a%00', undefined, 'id: must not hold a NUL'],
  ['GET', '/search?limit=10', undefined, 'query.limit: must be at most'],
  ['GET', '/search?limit=1&lmit=2', undefined, 'query.lmit: is not a known field'],
  ['POST', '/batch', undefined, 'body: is required'],
  ['POST', '/batch', [], 'body: must be an object'],
  ['POST', '/batch', {}, 'runs: is required'],
  ['POST', '/batch', { runs: [{ input: 1 }, { input: 1, inptu: 2 }] }, 'runs[1].inptu: is not a known field'],
  ['POST', '/batch', '{\n"runs": [,]}', 'line 2, column 10'],
  ['POST', '/batch', Buffer.from('"caf\xe9"', 'latin1'), 'not UTF-8'],
  ['POST', '/batch', `{"runs":[{"input":${nested(101)}}]}`, '100 levels'],
  ['POST', '/batch', nested(500_000), '100 levels'],
])('%s %s names what is wrong: %#', async (method, path, body, detail) => {
  expect((await api.request(method, path, body)).body).toMatchObject({
    status: 400,
    detail: expect.stringContaining(detail),
  });
});

test('data comes back exactly, at the full nesting limit and after a byte order mark', async () => {
  const text = `{"runs":[{"input":${nested(100)}},{"input":{"id":9007199254740993,"odd":"\\u0000\\ud800"}}]}`;
  expect((await api.post('/batch', `\uFEFF${text}`)).text).toBe(text);
  expect((await api.post('/bytes', Buffer.from([0xff, 0, 1]))).body).toBe('ff0001');
});

test.each([
  ['declared', { 'content-length': 10 * MIB }],
  ['chunked', {}],
])('a %s body past the limit is refused before it has ended', async (_, headers) => {
  const sending = raw('/bytes', { method: 'POST', headers });
  sending.write('x'.repeat(1025));
  const [response] = await once(sending, 'response');
  expect(response.statusCode).toBe(413);
  sending.destroy();
});

test('a client that sends all of a large body still reads why it was refused', async () => {
  expect((await api.post('/batch', 'x'.repeat(9 * MIB))).body.detail).toMatch(/4 MiB.*1 MiB/);
});

test('a stream goes at the pace of its client, and is closed when the client leaves', async () => {
  const [response] = await once(raw('/endless').end(), 'response');
  expect(response.headers['content-disposition']).toBe('attachment; filename="a___b.csv"');
  for (let other = 0; other < 20; other++) await api.get('/things/1');
  expect(seen.chunks).toBeLessThan(32);
  response.destroy();
  await vi.waitUntil(() => seen.closed);
});

test('a stream that fails is a problem if it had not begun, and otherwise is cut off', async () => {
  expect((await api.get('/failing/early')).body.status).toBe(500);
  await expect(api.get('/failing/late')).rejects.toThrow();
});

test('a handler learns that its client has gone', async () => {
  const waiting = raw('/waiting').end();
  await vi.waitUntil(() => seen.signal);
  expect(seen.signal.aborted).toBe(false);
  waiting.destroy();
  await vi.waitUntil(() => seen.signal.aborted);
});

test.each([
  ['ECONNREFUSED', 503],
  ['53100', 507],
  ['other', 500],
])('the error %s answers %d and goes only to the log', async (code, status) => {
  const answer = await api.get(`/error/${code}`);
  expect(answer.status).toBe(status);
  expect(answer.text).not.toContain('internal words');
  expect(JSON.parse(logs.at(-1))).toMatchObject({
    route: '/error/:id',
    err: { message: 'internal words', code },
  });
  expect(logs.at(-1)).not.toContain('a private row');
});

test.each([
  [{}, 204],
  [{ 'sec-fetch-site': 'same-origin', origin: 'https://another-name.example.com' }, 204],
  [{ origin: 'https://seawall.example.com' }, 204],
  [{ origin: 'http://console.internal', host: 'console.internal' }, 204],
  [{ 'sec-fetch-site': 'cross-site', origin: 'https://other.example.org' }, 403],
  [{ 'sec-fetch-site': 'same-site', origin: 'https://blog.example.com' }, 403],
  [{ origin: 'http://127.0.0.1:1' }, 403],
  [{ origin: 'null' }, 403],
])('a write with %j answers %d', async (headers, status) => {
  const [response] = await once(raw('/things/1', { method: 'DELETE', headers }).end(), 'response');
  expect(response.resume().statusCode).toBe(status);
});
