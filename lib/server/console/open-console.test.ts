import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { packagePath } from '@/lib/db/package-path';
import { forThisFile } from '@/lib/testing/for-this-file';
import { listen } from '../http/listener';
import { createLog } from '../log';
import { openConsole } from './open-console';

const front = forThisFile(async () => {
  const listener = await listen('127.0.0.1', 0, openConsole(createLog('error')));
  listener.handlers = { page: (request, render) => render(request, {}) };
  return { url: listener.url, close: async () => listener.close() };
});

function ask(requestLine, headers = '', body = '') {
  const socket = connect(new URL(front.url).port, '127.0.0.1');
  socket.write(`${requestLine}\r\nHost: console\r\nConnection: close\r\n${headers}\r\n${body}`);
  return text(socket);
}

test.each([
  ['a trailer that it never sends', 'GET', 'Trailer: x\r\n', ''],
  ['a trailer after a counted body', 'POST', 'Trailer: x\r\nContent-Length: 1\r\n', 'a'],
  ['a chunked body on a GET', 'GET', 'Transfer-Encoding: chunked\r\n', '1\r\na\r\n0\r\n\r\n'],
  ['an expectation', 'POST', 'Expect: 100-continue\r\nContent-Length: 1\r\n', 'a'],
  ['an upgrade', 'GET', 'Upgrade: h2c\r\n', ''],
  ['a pass of its own', 'GET', 'X-Pass: guess\r\n', ''],
])('a request with %s gets its page', async (_, method, headers, body) => {
  expect(await ask(`${method} /sign-in HTTP/1.1`, headers, body)).toMatch(/HTTP\/1.1 200 [^]*<\/html>/);
});

test('a proxy that speaks HTTP/1.0 gets a page that is not chunked', async () => {
  expect(await ask('GET /sign-in HTTP/1.0')).toMatch(/\r\n\r\n<!DOCTYPE html>[^]*<\/html>$/);
});

test("the console's own port answers only requests that come through the server", async ({
  onTestFinished,
}) => {
  const thread = new Worker(packagePath('lib/server/console/thread.js'), {
    workerData: { pass: 'right', dir: packagePath() },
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
