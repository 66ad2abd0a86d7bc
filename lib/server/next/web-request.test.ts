import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ByteBudget } from '@/lib/core/byte-budget';
import { MIB } from '@/lib/core/limits';
import { content, Reply } from '@/lib/features/reply';
import { readBody } from '../http/body';
import { send } from '../http/send';
import { WebRequest } from './web-request';

function receive(init) {
  let onResponse;
  const response = new Promise((resolve) => (onResponse = resolve));
  return { request: new WebRequest(new Request('http://localhost/api', init), onResponse), response };
}

const read = (request, maxBytes) =>
  readBody(request, new ByteBudget({ medium: MIB, large: MIB }).reserve('test'), maxBytes);

test('a stream goes at the pace of its client, and is closed when the client leaves', async () => {
  const client = new AbortController();
  const { request, response } = receive({ signal: client.signal });
  const seen = { chunks: 0, closed: false };
  async function* endless() {
    try {
      for (; ; seen.chunks++) yield 'x'.repeat(MIB);
    } finally {
      seen.closed = true;
    }
  }
  const sent = send(request, content(endless(), 'text/plain'));
  await (await response).body.getReader().read();
  for (let turn = 0; turn < 20; turn++) await nextTurn();
  expect(seen.chunks).toBeLessThan(8);
  client.abort();
  await sent;
  expect(seen.closed).toBe(true);
});

test('a stream that fails half way does not end as if it were whole', async () => {
  const { request, response } = receive();
  async function* failing() {
    yield 'first';
    throw new Error('the source broke');
  }
  await expect(send(request, content(failing(), 'text/plain'))).rejects.toThrow('the source broke');
  await expect((await response).text()).rejects.toThrow();
});

test('each cookie keeps a header of its own', async () => {
  const { request, response } = receive();
  await send(request, new Reply(204, { 'set-cookie': ['a=1', 'b=2'] }));
  expect((await response).headers.getSetCookie()).toEqual(['a=1', 'b=2']);
});

test('a body that was cut, or dropped because its client left, is refused', async () => {
  const body = new ReadableStream({ pull: (stream) => stream.error(new Error('aborted')) });
  await expect(read(receive({ method: 'POST', body, duplex: 'half' }).request)).rejects.toThrow('closed');
  await expect(read(receive({ method: 'POST', signal: AbortSignal.abort() }).request)).rejects.toThrow(
    'closed',
  );
});

test('a body of unknown length is refused at the limit, before it has ended', async () => {
  const body = new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(1025)) });
  await expect(read(receive({ method: 'POST', body, duplex: 'half' }).request, 1024)).rejects.toThrow(
    '1 KiB',
  );
});
