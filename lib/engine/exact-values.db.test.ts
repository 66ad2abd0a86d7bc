import { createHash, createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { clock } from '@/lib/core/clock';
import { parseJson, stringifyJson } from '@/lib/core/json';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { modelSays } from '@/lib/testing/model-replies';
import { call, publish, recover, runToEnd, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const TEXT = '{"long":1.123456789012345678,"price":10.50,"one":1.0,"zero":-0,"big":1e21,"tiny":1e-7}';
const NUMBERS = parseJson(TEXT);

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

let sinks = 0;
/** A call that sends `body`, and the bodies that have arrived once there are `count`. */
function sink(body: string, vertex = {}) {
  const path = `/sink/${++sinks}`;
  return {
    send: call(backend.on(path, 200), { body }, vertex),
    sent: async (count = 1) => (await backend.waitFor(path, count)).map((arrival) => arrival.body),
  };
}
const startFile = (query: string, file: string) => app.api.post(`/runs/file?workflow=${query}`, file);

describe('a decimal keeps its digits', () => {
  test('from the input, through an answer, a TRANSFORM and a loop, to the API and the exports', async () => {
    const { send, sent } = sink('{{ input }}');
    const child = await publish(app.api, { send }, { output: '{{ item }}' });
    const echo = backend.on('/echo', ({ body }) => ({
      body,
      headers: { 'content-type': 'application/json' },
    }));
    const workflow = await publish(
      app.api,
      {
        echo: call(echo, { body: '{{ input }}' }),
        wrap: { type: 'TRANSFORM', after: ['echo'], config: { value: ['{{ steps.echo.body }}'] } },
        each: { type: 'FOR_EACH', after: ['wrap'], config: { items: '{{ steps.wrap }}', workflow: child } },
      },
      { output: '{{ steps.each }}' },
    );
    const { id } = await runToEnd(app.api, workflow, NUMBERS);
    expect(await sent()).toEqual([TEXT]);
    expect((await app.api.get(`/runs/${id}`)).text).toContain(`"output":[${TEXT}]`);
    const exported = async (format: string) =>
      (await app.api.get(`/runs/export?workflow=${workflow}&format=${format}`)).text;
    expect(await exported('jsonl')).toContain(`"output":[${TEXT}]`);
    expect(await exported('csv')).toContain(`[${TEXT.replaceAll('"', '""')}]`);
  });

  test('and has no exponent in a URL, a query, a header, a form or text', async () => {
    const url = `${backend.url}/places/{{ input.big }}/{{ input.price }}`;
    const headers = { 'x-tiny': '{{ input.tiny }}', 'x-written': parseJson('1.10') };
    const workflow = await publish(app.api, {
      form: call(url, {
        query: { n: ['{{ input.tiny }}', '{{ input.one }}'] },
        headers,
        form: { n: NUMBERS },
      }),
      text: call(`${backend.url}/text`, { text: '{{ input.big }} {{ input.long }}' }),
    });
    await runToEnd(app.api, workflow, NUMBERS);
    const [arrival] = backend.arrivalsAt('/places/1000000000000000000000/10.50');
    expect(arrival.url).toMatch(/\?n=0\.0000001&n=1\.0$/);
    expect(arrival.headers).toMatchObject({ 'x-tiny': '0.0000001', 'x-written': '1.10' });
    expect([...new URLSearchParams(arrival.body).values()].join(' ')).toBe(
      '1.123456789012345678 10.50 1.0 -0 1000000000000000000000 0.0000001',
    );
    expect(backend.arrivalsAt('/text')[0].body).toBe('1000000000000000000000 1.123456789012345678');
  });

  test('from a batch, a JSON file and a webhook', async () => {
    const { send, sent } = sink('{{ input }}');
    const key = Buffer.from('a signing key for this test');
    await app.api.put('/secrets/HOOK', { value: `whsec_${key.toString('base64')}` });
    const triggers = { hook: { type: 'webhook', secret: 'HOOK' } };
    const workflow = await publish(app.api, { send }, { triggers });
    await app.api.post('/runs/batch', { workflow, runs: [{ input: NUMBERS }] });
    await startFile(workflow, `[${TEXT}]`);
    const time = String(Math.floor(clock.now() / 1000));
    await app.api.post(`/webhooks/${workflow}/hook`, TEXT, {
      'content-type': 'application/json',
      'webhook-id': 'a',
      'webhook-timestamp': time,
      'webhook-signature': `v1,${createHmac('sha256', key).update(`a.${time}.${TEXT}`).digest('base64')}`,
    });
    expect(await sent(3)).toEqual([TEXT, TEXT, TEXT]);
  });

  test('from a CSV file, except in an integer column', async () => {
    const { send, sent } = sink('{{ input }}');
    const properties = { a: { type: 'number' }, b: { type: 'number' }, c: { type: 'integer' } };
    const workflow = await publish(app.api, { send }, { inputSchema: { properties } });
    await startFile(workflow, 'a;b;c\n1.123456789012345678;10,50;1999.00\n');
    expect(await sent()).toEqual(['{"a":1.123456789012345678,"b":10.50,"c":1999}']);
  });

  test('from a YAML definition', async () => {
    const config = `{ url: '${backend.url}/yaml', method: POST, timeoutMs: 5000.0, body: ${TEXT} }`;
    await app.api.post('/workflows', `name: yaml\nvertices:\n  send: { type: GATEWAY, config: ${config} }\n`);
    await runToEnd(app.api, 'yaml');
    expect(backend.arrivalsAt('/yaml')).toMatchObject([{ body: TEXT }]);
  });

  test("from a signal, a Resolve's output and Start over's input, and through the journal", async () => {
    const { send, sent } = sink('{{ [input, steps.wait, steps.read] }}', { after: ['read'] });
    const workflow = await publish(app.api, {
      wait: { type: 'WAIT', config: { signal: 'go' } },
      read: call(backend.on('/missing', 404), { method: 'GET' }, { after: ['wait'] }),
      send,
    });
    async function signalUntilRed() {
      const running = `/runs?workflow=${workflow}&status=RUNNING`;
      const { id } = await until(async () => (await app.api.get(running)).body.items[0]);
      await app.api.post(`/runs/${id}/signals/go`, NUMBERS);
      await whenEnded(app.api, id);
      return id;
    }
    await app.api.post('/runs', { workflow, input: {} });
    const first = await signalUntilRed();
    const startedOver = recover(app.api, { action: 'start_over', runIds: [first], input: NUMBERS });
    const second = await signalUntilRed();
    await startedOver;
    await recover(app.api, {
      action: 'resolve',
      mode: 'continue',
      runIds: [second],
      vertex: 'read',
      output: NUMBERS,
    });
    expect(await sent()).toEqual([`[${TEXT},${TEXT},${TEXT}]`]);
  });

  test.each(['openai', 'anthropic'] as const)('from the tool arguments of %s', async (provider) => {
    const { send, sent } = sink('{{ args }}');
    const says = modelSays[provider];
    const model = await startDestination(({ body }) =>
      body.includes('call_0') ? says({ text: 'Paid' }) : says({ tools: [['pay', NUMBERS]] }),
    );
    const config = { provider, baseUrl: model.url, model: 'm', prompt: 'Pay', tools: { pay: send.config } };
    await runToEnd(app.api, await publish(app.api, { ask: { type: 'AGENT', config } }));
    await model.close();
    expect(await sent()).toEqual([TEXT]);
    expect(model.arrivals[1].body.replaceAll('\\', '')).toContain(TEXT);
  });
});

test('timestamps 100 µs apart differ, and a bytes literal is UTF-8', async () => {
  const { send, sent } = sink("{{ [timestamp(input[0]) < timestamp(input[1]), base64(b'é')] }}");
  const times = ['2027-01-31T02:00:00.000100Z', '2027-01-31T02:00:00.000200Z'];
  await runToEnd(app.api, await publish(app.api, { send }), times);
  expect(await sent()).toEqual(['[true,"w6k="]']);
});

test('a setting may be written with a fraction of zeros', async () => {
  const pause = (seconds) => ({ type: 'DELAY', config: { seconds } });
  const workflow = await publish(app.api, { fixed: pause(parseJson('0.010')), filled: pause('{{ input }}') });
  expect(await runToEnd(app.api, workflow, parseJson('0.0'))).toMatchObject({ status: 'SUCCEEDED' });
  const token = await app.api.post('/tokens', parseJson('{"name":"t","role":"viewer","expiresInDays":30.0}'));
  expect(token.status, token.text).toBe(201);
});

test('an answer with a number that cannot be held fails its step, and says why', async () => {
  const url = backend.on('/huge', { body: '[1e400]', headers: { 'content-type': 'application/json' } });
  const { error } = await runToEnd(app.api, await publish(app.api, { read: call(url, { method: 'GET' }) }));
  expect(error.message).toContain('too large');
});

test('a file that release 0.1.0 started, with rounded numbers, starts nothing again', async () => {
  const workflow = await publish(app.api, { keep: { type: 'TRANSFORM', config: { value: 1 } } });
  const rounded = { id: 1e-7, long: 1.1234567890123457, price: 10.5 };
  const hash = createHash('sha256')
    .update(`""\n${stringifyJson(rounded)}`)
    .digest('hex');
  const runs = [`file:${hash.slice(0, 20)}:1`, '1e-7', '10.5'].map((key) => ({ key, input: rounded }));
  await app.api.post('/runs/batch', { workflow, runs });
  const file = '[{"id":0.0000001,"long":1.123456789012345678,"price":10.50}]';
  for (const query of ['', '&keyColumn=id', '&keyColumn=price']) {
    expect((await startFile(workflow + query, file)).body).toMatchObject({ started: 0, known: 1 });
  }
});

test('a keyed write that release 0.1.0 sent with an exponent is not resent without it', async () => {
  const config = { query: { n: '{{ input }}' }, idempotent: true, maxAutoRetries: 0 };
  const workflow = await publish(app.api, { pay: call(backend.on('/keyed', 500, 200), config) });
  const { id } = await runToEnd(app.api, workflow, 1e-7);
  await app.context.db.query(
    `update journal set events = replace(events, 'n=0.0000001', 'n=1e-7') where run_id = $1`,
    [id],
  );
  await recover(app.api, { action: 'retry', runIds: [id] });
  expect((await whenEnded(app.api, id)).error).toMatchObject({
    effect: 'unknown',
    message: expect.stringContaining('an upgrade has changed the request'),
  });
  expect(backend.arrivalsAt('/keyed')).toHaveLength(1);
});
