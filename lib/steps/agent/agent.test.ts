import { afterAll, describe, expect, test } from 'vitest';
import { parseJson } from '@/lib/core/json';
import { compileWorkflow } from '@/lib/run/graph/compile-workflow';
import { scopeWith, SEND_IDENTITY } from '@/lib/testing/calls';
import { startDestination } from '@/lib/testing/destination';
import { modelSays } from '@/lib/testing/model-replies';
import { jsonIn } from './final-value';

const server = await startDestination();
afterAll(() => server.close());

const lookup = {
  description: 'Reads an order',
  parameters: { type: 'object', properties: { id: { type: ['string', 'integer'] } }, required: ['id'] },
  url: `${server.url}/orders/{{ args.id }}`,
};
const outputSchema = { type: 'object', properties: { refund: { type: 'boolean' } }, required: ['refund'] };

function compile(config) {
  const vertex = {
    type: 'AGENT',
    config: { provider: 'openai', model: 'm', prompt: 'Hi {{ input }}', ...config },
  };
  return compileWorkflow({ name: 'agent', vertices: { ask: vertex } }).vertices.get('ask').step;
}

let conversations = 0;

/** Makes the agent's calls, once each, until it decides or a call fails. */
async function converse(provider, replies, config = {}) {
  const base = `/${++conversations}/v1`;
  const path = base + (provider === 'openai' ? '/chat/completions' : '/messages');
  server.on(path, ...replies);
  const step = compile({ provider, baseUrl: server.url + base, apiKey: '{{ secrets.KEY }}', ...config });
  const answers = new Map();
  const view = {
    scope: scopeWith({ input: 'Ann' }),
    secrets: { KEY: 'sk-12345678' },
    answerTo: (name) => answers.get(name),
  };
  const shown = [];
  let end;
  while ((end = step.next(view)).type === 'call') {
    shown.push(end.call.shown);
    const result = await end.call.send(SEND_IDENTITY);
    if (result.ok) answers.set(end.name, result.response);
    else return { end: result };
  }
  const arrivals = server.arrivalsAt(path);
  return {
    end,
    shown,
    arrivals,
    calls: [...answers.keys()],
    requests: arrivals.map(({ body }) => parseJson(body)),
  };
}

describe.each(['openai', 'anthropic'])('%s', (provider) => {
  const says = modelSays[provider];
  const asks = (...tools) => says({ tools });

  test('uses tools, and gives text, value and usage', async () => {
    const text = 'Sure:\n```json\n{"refund": true}\n```';
    const replies = [asks(['lookup', { id: 9007199254740993n }], ['lookup', { id: 'a/b' }]), says({ text })];
    const { end, calls, shown } = await converse(provider, replies, { tools: { lookup }, outputSchema });
    const usage = { inputTokens: 20, outputTokens: 10, turns: 2 };
    expect(end).toEqual({ type: 'done', output: { text, value: { refund: true }, usage } });
    expect(calls).toEqual(['turn 1', 'turn 1 tool 1 lookup', 'turn 1 tool 2 lookup', 'turn 2']);
    expect(shown.slice(1, 3).map(({ url }) => url)).toEqual([
      `${server.url}/orders/9007199254740993`,
      `${server.url}/orders/a%2Fb`,
    ]);
    expect(JSON.stringify(shown)).not.toContain('sk-1234');
  });

  test.each([
    [{ text: 'Half of', stop: 'truncated' }, /truncated at its token limit/],
    [{ tools: [['lookup', { id: 1 }]], stop: 'truncated' }, /truncated/],
    [{ text: 'No', stop: 'refusal' }, /refused to answer: No/],
    [{ text: ' ' }, /empty answer/],
    [{ text: 'Yes' }, /did not answer with JSON/],
    [{ text: '{"refund": "yes"}' }, /does not match outputSchema: refund: must be true or false/],
  ])('fails on %j, says why and forgets it', async (said, message) => {
    const { end, calls } = await converse(provider, [says(said)], { tools: { lookup }, outputSchema });
    expect(end).toMatchObject({
      type: 'fail',
      forget: 'turn 1',
      failure: { kind: 'bad_response', httpStatus: 200 },
    });
    expect(end.failure.message).toMatch(message);
    expect(calls).toEqual(['turn 1']);
  });

  test('fails on a 200 of another shape', async () => {
    expect((await converse(provider, [{ json: { error: 'busy' } }])).end.failure.message).toMatch(
      /in the form of/,
    );
  });

  test.each([
    [['erase', {}], 'no tool of that name'],
    [['lookup', {}], 'id: is required'],
    [['lookup', { id: '..' }], 'segment of dots'],
  ])('tells the model of its mistake %j, and calls nothing', async (tool, told) => {
    const { end, calls, arrivals } = await converse(provider, [asks(tool), says({ text: 'ok' })], {
      tools: { lookup },
    });
    expect([end.type, calls]).toEqual(['done', ['turn 1', 'turn 2']]);
    expect(arrivals[1].body).toContain(told);
  });

  test.each([
    ['lookup', { type: 'done', output: { text: '' } }],
    ['erase', { type: 'fail', forget: 'turn 3', failure: { kind: 'bad_response' } }],
  ])('may end with an empty answer only if a tool was called: %s', async (name, expected) => {
    const replies = [asks([name, { id: 1 }]), asks(['lookup', {}]), says({ text: '' })];
    expect((await converse(provider, replies, { tools: { lookup } })).end).toMatchObject(expected);
  });

  test('stops at maxTurns, before tools whose results no turn would read', async () => {
    const { end, calls } = await converse(provider, [asks(['lookup', { id: 1 }])], {
      tools: { lookup },
      maxTurns: 2,
    });
    expect(end).toMatchObject({
      forget: 'turn 2',
      failure: { message: expect.stringContaining('limit of 2 turns') },
    });
    expect(calls).toEqual(['turn 1', 'turn 1 tool 1 lookup', 'turn 2']);
  });

  test("a model's words are never a template", async () => {
    const replies = [asks(['lookup', { id: '{{ secrets.KEY }}' }]), says({ text: 'ok' })];
    const { arrivals, shown } = await converse(provider, replies, { tools: { lookup } });
    expect(arrivals[1].body).not.toContain('sk-1234');
    expect(decodeURIComponent(shown[1].url)).toContain('{{ secrets.KEY }}');
  });
});

describe('a tool call that cannot be made', () => {
  const order = { prices: { a: 1 }, nothing: null, lines: 'a\nb' };
  /** What the agent does after the model has asked for the tool. */
  function askFor(config, args) {
    const step = compile({ tools: { refund: { url: server.url, method: 'POST', ...config } } });
    const answer = { status: 200, body: modelSays.openai({ tools: [['refund', args]] }).json };
    return step.next({
      scope: scopeWith({ input: order }),
      secrets: { KEY: 'sk-12345678' },
      answerTo: (name) => (name === 'turn 1' ? answer : undefined),
    });
  }

  test.each([
    [{ body: '{{ min(args.amount, input.total) }}' }, { amount: 5 }, 'input.total is missing'],
    [{ body: '{{ args.amount * input.nothing }}' }, { amount: 5 }, 'cannot apply * to number and null'],
    [{ body: '{{ args.ids.map(id, id + input.total) }}' }, { ids: [1] }, 'input.total is missing'],
    [{ body: '{{ input.nothing[args.sku] }}' }, { sku: 'a' }, 'input.nothing is null'],
    [{ body: '{{ input.args }}' }, {}, 'input.args is missing'],
    [{ body: '{{ args.amount * double(vars.RATE) }}' }, { amount: 5 }, 'vars.RATE is missing'],
    [{ body: '{{ vars[args.name] }}' }, { name: 'RATE' }, 'has no such field'],
    [{ headers: { note: '{{ args.a }} {{ input.lines }}' } }, { a: 'a' }, 'holds a line break'],
    [{ url: `${server.url}/{{ args.a ? input.nothing : 1 }}` }, { a: true }, 'is null'],
  ])('fails the step when run data may be the cause: %j', (config, args, message) => {
    expect(() => askFor(config, args)).toThrow(message);
  });

  test.each([
    [{ body: '{{ min(args.amount, input.prices.a) }}' }, {}, 'args.amount is missing'],
    [{ body: '{{ double(args.amount) * input.prices.a }}' }, { amount: 'ten' }, 'not a number'],
    [
      { body: '{{ args.lines.map(l, l.vars).sum() * input.prices.a }}' },
      { lines: [{}] },
      'l.vars is missing',
    ],
    [{ body: '{{ input.prices[args.sku] }}' }, { sku: 'b' }, 'has no such field'],
    [{ headers: { note: '{{ input.prices.a }} {{ args.a }}' } }, { a: 'a\nb' }, 'holds a line break'],
    [{ headers: { 'idempotency-key': '{{ args.a }}' } }, { a: '' }, 'is empty'],
    [{ query: { a: '{{ args.a }}', key: '{{ secrets.KEY }}' } }, { a: '\ud800' }, 'half of a Unicode'],
    [{ form: { a: '{{ args.a }}' } }, { a: '\ud800' }, 'half of a Unicode'],
    [{ query: { a: '{{ args.a }}' } }, { a: ['\ud800'] }, 'half of a Unicode'],
    [{ form: { a: '{{ args.a }}' } }, { a: [{ '\ud800': 1 }] }, 'half of a Unicode'],
    [{ url: `${server.url}/{{ args.a }}` }, { a: '\ud800' }, 'half of a Unicode'],
    [{ url: '{{ args.a }}', allowDynamicHost: true }, { a: 'nowhere' }, 'must be a full URL'],
  ])('is told to the model when its arguments are the cause: %j', (config, args, message) => {
    const { name, call } = askFor(config, args);
    expect(name).toBe('turn 2');
    expect(parseJson(call.shown.body).messages.at(-1).content).toMatch(
      new RegExp(`^Not called: .*${message}`),
    );
  });
});

describe('on the wire', () => {
  const config = { system: 'Be brief', tools: { lookup }, maxTokens: 50, options: { temperature: 0 } };
  const result = '{"status":200,"body":{"ok":true}}';
  const talk = (provider) => {
    const says = modelSays[provider];
    return converse(provider, [says({ tools: [['lookup', { id: 7 }]] }), says({ text: 'ok' })], config);
  };

  test('openai', async () => {
    const { arrivals, requests } = await talk('openai');
    expect(arrivals[0].headers.authorization).toBe('Bearer sk-12345678');
    const call = { id: 'call_0', type: 'function', function: { name: 'lookup', arguments: '{"id":7}' } };
    expect(requests[1]).toEqual({
      model: 'm',
      temperature: 0,
      max_completion_tokens: 50,
      messages: [
        { role: 'system', content: 'Be brief' },
        { role: 'user', content: 'Hi Ann' },
        { role: 'assistant', content: null, tool_calls: [call] },
        { role: 'tool', tool_call_id: 'call_0', content: result },
      ],
      tools: [
        {
          type: 'function',
          function: { name: 'lookup', description: lookup.description, parameters: lookup.parameters },
        },
      ],
    });
  });

  test('anthropic', async () => {
    const { arrivals, requests } = await talk('anthropic');
    expect(arrivals[0].headers).toMatchObject({
      'x-api-key': 'sk-12345678',
      'anthropic-version': '2023-06-01',
    });
    expect(requests[1]).toEqual({
      model: 'm',
      temperature: 0,
      max_tokens: 50,
      system: 'Be brief',
      messages: [
        { role: 'user', content: 'Hi Ann' },
        {
          role: 'assistant',
          content: [{ type: 'tool_use', id: 'call_0', name: 'lookup', input: { id: 7 } }],
        },
        {
          role: 'user',
          content: [{ type: 'tool_result', tool_use_id: 'call_0', content: result, is_error: false }],
        },
      ],
      tools: [{ name: 'lookup', description: lookup.description, input_schema: lookup.parameters }],
    });
  });
});

test.each([
  ['openai', undefined, 'https://api.openai.com/v1/chat/completions'],
  ['openai', 'https://a.test/d/?api-version=1', 'https://a.test/d/chat/completions?api-version=1'],
  ['openai', 'https://a.test/v1/chat/completions', 'https://a.test/v1/chat/completions'],
  ['anthropic', undefined, 'https://api.anthropic.com/v1/messages'],
  ['anthropic', 'https://a.test/v1/', 'https://a.test/v1/messages'],
])('%s with baseUrl %s', (provider, baseUrl, url) => {
  const { call } = compile({ provider, baseUrl }).next({ scope: scopeWith(), secrets: {}, answerTo() {} });
  expect(call).toMatchObject({ shown: { url }, policy: { write: false, repeat: 'always' } });
});

test.each([
  [{ prompt: '{{ secrets.KEY }}' }, /config\.prompt: secrets may appear only/],
  [{ prompt: '{{ args.id }}' }, /config\.prompt: unknown name "args"/],
  [{ options: { stream: true } }, /config\.options: cannot set/],
  [{ tools: { open: { url: '{{ args.url }}' } } }, /tools\.open\.url: run data would choose the host/],
  [{ tools: { t: { ...lookup, parameters: { type: 'string' } } } }, /tools\.t\.parameters: must be/],
  [{ tools: { t: { ...lookup, methd: 'GET' } } }, /methd/],
  [{ promt: 'x' }, /promt/],
])('publishing refuses %j', (config, message) => expect(() => compile(config)).toThrow(message));

test.each([
  ['```json\r\n[1]\r\n```\r\n', { value: [1] }],
  ['```JSON {"a":1}```', { value: { a: 1 } }],
  ['```\n{"a":"```b```"}\n```', { value: { a: '```b```' } }],
  ['```\n1\n```\nor\n```\n2\n```', { problem: expect.stringContaining('several') }],
  ['{"a":1,"a":2}', { problem: expect.stringContaining('did not answer with JSON') }],
])('the JSON in %j', (text, found) => expect(jsonIn(text)).toEqual(found));
