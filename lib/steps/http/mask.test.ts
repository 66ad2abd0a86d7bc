import { createHash } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { stringifyJson } from '@/lib/core/json';
import { compiledCall, prepareCall, SEND_IDENTITY, sendOnce } from '@/lib/testing/calls';
import { startDestination } from '@/lib/testing/destination';
import { freePort } from '@/lib/testing/free-port';
import { Mask } from './mask';

const KEY = 'zq7Wx/k+y "é&Vb93';
const echo = await startDestination(({ url, headers, body }) => ({
  status: 401,
  headers: { 'x-url': url },
  json: { url, headers, body },
}));
afterAll(() => echo.close());

async function everythingStored(config, secrets) {
  const call = prepareCall({ url: echo.url, ...config }, { secrets });
  return stringifyJson([call.destination, call.shown, await call.send(SEND_IDENTITY)]);
}

test.each([
  { url: `${echo.url}/{{ secrets.KEY }}?k={{ secrets.KEY }}` },
  { query: { k: '{{ secrets.KEY }}' } },
  { headers: { Authorization: 'Bearer {{ secrets.KEY }}' } },
  { method: 'POST', body: { nested: ['{{ secrets.KEY }}'] } },
  { method: 'POST', body: "{{ {'k': secrets.KEY} }}" },
  { method: 'POST', form: { k: 'a {{ secrets.KEY }}' } },
  { method: 'POST', text: '{{ secrets.KEY.upperAscii() }}' },
])('a secret is sent but never stored: %#', async (config) => {
  const stored = await everythingStored(config, { KEY });
  expect(stringifyJson(echo.arrivals.at(-1))).toMatch(/zq7Wx/i);
  expect(stored).not.toMatch(/zq7Wx|Vb93/i);
  expect(stored).toContain('[secret:KEY]');
});

test('the rest of the request stays readable', () => {
  const config = {
    url: 'https://a.test/x',
    method: 'POST',
    query: { key: '{{ secrets.KEY }}', page: 2 },
    headers: { Authorization: 'Basic {{ base64("me:" + secrets.KEY) }}' },
    body: { amount: 5, token: '{{ secrets.KEY }}' },
  };
  expect(prepareCall(config, { secrets: { KEY } }).shown).toEqual({
    method: 'POST',
    url: 'https://a.test/x?key=[secret:KEY]&page=2',
    headers: { 'content-type': 'application/json', Authorization: 'Basic [secret:KEY]' },
    body: '{"amount":5,"token":"[secret:KEY]"}',
    keyHeader: 'Idempotency-Key',
  });
});

test.each([
  KEY,
  encodeURIComponent(KEY),
  'zq7Wx%2fk+y%20&quot;\\u00E9&amp;Vb93',
  new URLSearchParams({ k: KEY }).toString(),
  JSON.stringify(KEY).replace('/', '\\/'),
  ...['', 'a', 'ab'].map((prefix) => Buffer.from(`${prefix}${KEY}!`).toString('base64')),
  Buffer.from(KEY).toString('base64url'),
])('the spelling %s is masked', (spelling) => {
  expect(new Mask([[KEY, 'KEY']]).text(`<${spelling}>`)).toMatch(/^<.{0,4}\[secret:KEY\].{0,6}>$/);
});

test('an answer is masked for secrets that the call did not use, in keys, numbers and escapes', async () => {
  const body = '{"k":"\\u0074oken-12345","token-12345":1,"account":4000123412341234,"pin":"4711"}';
  const url = echo.on('/unused', { body, headers: { 'content-type': 'application/json' } });
  const { response } = await sendOnce(
    { url },
    { secrets: { A: 'token-12345', B: '4000123412341234', PIN: '4711' } },
  );
  expect(response.body).toEqual({ k: '[secret:A]', '[secret:A]': 1, account: '[secret:B]', pin: '4711' });
});

test("a short secret is masked in its own call's answer, without breaking the shape", async () => {
  const url = echo.on('/short', { json: { said: 'bad pin 4711', pin: 4711, total: 147110, k4711: 1 } });
  const { response } = await sendOnce(
    { url, query: { pin: '{{ secrets.PIN }}' } },
    { secrets: { PIN: '4711' } },
  );
  expect(response.body).toEqual({
    said: 'bad pin [secret:PIN]',
    pin: '[secret:PIN]',
    total: 147110,
    k4711: 1,
  });
});

test('a secret that the cut of a long error would split is masked first', async () => {
  const url = echo.on('/long', { status: 500, body: `${'.'.repeat(8185)}${KEY}${'.'.repeat(50)}` });
  expect((await sendOnce({ url }, { secrets: { KEY } })).response.body).not.toContain('zq7');
});

test('a secret saved with a closing line break works in a header', async () => {
  const stored = await everythingStored(
    { headers: { 'X-Key': 'k {{ secrets.A }}' } },
    { A: 'token-12345\r\n' },
  );
  expect(echo.arrivals.at(-1).headers['x-key']).toBe('k token-12345');
  expect(stored).not.toContain('token-12345');
});

test('a secret URL reaches no destination name, message or echo', async () => {
  const config = { url: '{{ secrets.HOOK }}', method: 'POST' };
  const port = await freePort();
  const refused = await everythingStored(config, {
    HOOK: `http://127.0.0.1:${port}/T0/abcdefghijklmnopqrstuvwx`,
  });
  expect(refused).toContain('secret:HOOK refused the connection');
  expect(refused).not.toContain(String(port));
  expect(await everythingStored(config, { HOOK: `${echo.url}/T0/abcdefghijklmnopqrstuvwx` })).not.toContain(
    'abcdefgh',
  );
  expect(compiledCall(config).destination({})).toBe('secret:HOOK');
});

test.each([{ url: '{{ secrets.A }}' }, { url: echo.url, query: { a: '{{ int(secrets.A) }}' } }])(
  'an expression error holds no secret: %#',
  (config) => expect(() => prepareCall(config, { secrets: { A: 'hunter2' } })).toThrow(/^(?!.*hunter2)/s),
);

test('a secret of 64 KiB is masked', () => {
  const long = createHash('shake256', { outputLength: 49_152 }).digest('base64');
  expect(new Mask([[long, 'PEM']]).text(`<${long}>`)).toMatch(/^<(\[secret:PEM\])+>$/);
});
