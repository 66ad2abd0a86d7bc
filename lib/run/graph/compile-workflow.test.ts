import { describe, expect, test } from 'vitest';
import { prepareCall } from '@/lib/testing/calls';
import { compileWorkflow } from './compile-workflow';

const value = (value, rest = {}) => ({ type: 'TRANSFORM', config: { value }, ...rest });
const call = (config, rest = {}) => ({
  type: 'GATEWAY',
  config: { url: 'https://example.com/', ...config },
  ...rest,
});

function issuesOf(vertices, rest = {}) {
  try {
    compileWorkflow({ name: 'w', vertices, ...rest });
  } catch (error) {
    if (!error.issues) throw error;
    return error.issues.map(({ path, message }) => `${path}: ${message}`);
  }
  return [];
}

test('orders vertices after their ancestors, and finds the fields that are read', () => {
  const graph = compileWorkflow({
    name: 'renewal',
    vertices: {
      dunning: call({}, { after: ['charge'], when: 'steps.charge.status == 402' }),
      charge: call(
        {
          method: 'POST',
          headers: { Authorization: 'Bearer {{ secrets.PAY }}' },
          body: '{{ steps.invoice.body.lines[0].total }}',
        },
        {
          after: ['invoice', 'invoice'],
          undo: { url: 'https://example.com/{{ steps.charge.body.id }}', method: 'POST' },
        },
      ),
      invoice: call({}),
    },
    output: { paid: '{{ steps.charge.status != 402 }}' },
  });
  expect([...graph.vertices.keys()]).toEqual(['invoice', 'charge', 'dunning']);
  expect(graph.roots.map(({ name }) => name)).toEqual(['invoice']);
  expect(graph.roots[0].successors.map(({ name }) => name)).toEqual(['charge']);
  expect(graph.vertices.get('invoice').readFields).toEqual(['body.lines[0].total']);
  expect(graph.vertices.get('charge').readFields).toEqual(['body.id', 'status']);
  expect(graph.vertices.get('charge').undo.method).toBe('POST');
  expect(graph.output({ steps: { charge: { status: 200 } } })).toEqual({ paid: true });
});

describe('refuses, and says where', () => {
  test.each([
    [
      { a: value(1, { after: ['b'] }), b: value(1, { after: ['a'] }) },
      'vertices.b.after[0]: makes a cycle: b after a after b',
    ],
    [{ a: value(1, { after: ['a'] }) }, 'vertices.a.after[0]: makes a cycle: a after a'],
    [{ a: value(1, { after: ['z'] }) }, 'vertices.a.after[0]: there is no vertex named "z"'],
    [{ a: value(1, { after: 'z' }) }, 'vertices.a.after: must be a list'],
    [{ a: value(1, { retries: 3 }) }, 'vertices.a.retries: is not a known field; use type, '],
    [{ a: call({ timeout: 5 }) }, 'vertices.a.config.timeout: is not a known field'],
    [{ a: call({ headers: { x: ['a'] } }) }, 'vertices.a.config.headers.x: must be text, a number'],
    [{ a: call({ headers: { 'x y': 'a' } }) }, 'vertices.a.config.headers.x y: is not a valid header name'],
    [{ a: { type: 'constructor' } }, 'vertices.a.type: must be GATEWAY, '],
    [{ a: { config: {} } }, 'vertices.a.type: is required'],
    [{ a: { type: 'TRANSFORM' } }, 'vertices.a.config.value: is required'],
    [{ a: null }, 'vertices.a: must be an object'],
    [{}, 'vertices: must be an object that holds at least one'],
    [{ 'a:b': value(1) }, 'vertices.a:b: a name is'],
    [{ ['__proto__']: value(1) }, 'vertices.__proto__: this name is reserved'],
    [{ constructor: value(1) }, 'vertices.constructor: this name is reserved'],
    [{ a: value({ x: ['{{ 1 + }}'] }) }, 'vertices.a.config.value.x[0]: syntax error'],
    [{ a: value(1), b: value('{{ steps.a }}') }, 'vertices.b.config.value: steps.a is not an ancestor'],
    [{ a: value('{{ steps.a }}') }, 'vertices.a.config.value: steps.a is not an ancestor'],
    [{ a: value(1, { when: 'has(steps.z)' }) }, 'vertices.a.when: steps.z names no vertex'],
    [{ a: value('{{ steps[input.name] }}') }, 'vertices.a.config.value: steps must be read by a name'],
    [{ a: value('{{ [steps].map(s, s.b) }}') }, 'vertices.a.config.value: steps must be read by a name'],
    [{ a: value('{{ secrets.KEY }}') }, 'vertices.a.config.value: secrets may appear only'],
    [{ a: call({}, { when: 'secrets.KEY == "x"' }) }, 'vertices.a.when: secrets may appear only'],
    [
      { a: call({ method: 'POST', body: '{{ secrets }}' }) },
      'vertices.a.config.body: secrets must be read by a name',
    ],
    [
      { a: call({}, { undo: { url: 'https://example.com/{{ steps.b }}' } }), b: value(1) },
      'vertices.a.undo.url: steps.b is not',
    ],
    [{ a: { type: 'DELAY', config: {} } }, 'vertices.a.config: needs either seconds or until'],
    [
      { a: { type: 'DELAY', config: { seconds: -1 } } },
      'vertices.a.config.seconds: must be a number of seconds',
    ],
    [
      { a: { type: 'DELAY', config: { until: '2027-01-01 10:00' } } },
      'vertices.a.config.until: must be a time with its offset',
    ],
  ])('%#: %j', (vertices, issue) => {
    expect(issuesOf(vertices)).toEqual([expect.stringContaining(issue)]);
  });

  test('every fault at once', () => {
    const issues = issuesOf(
      { a: value('{{ nope }}', { extra: 1 }) },
      { name: '../x', output: '{{ secrets.A }}', inputSchema: { type: 'text' } },
    );
    expect(issues.map((issue) => issue.split(':')[0])).toEqual([
      'name',
      'vertices.a.extra',
      'vertices.a.config.value',
      'inputSchema.type',
      'output',
    ]);
  });

  test('one vertex past the limit', () => {
    const chain = (length) =>
      Object.fromEntries(
        Array.from({ length }, (_, index) => [
          `v${index}`,
          value(1, { after: index ? [`v${index - 1}`] : [] }),
        ]),
      );
    expect(issuesOf(chain(500))).toEqual([]);
    expect(issuesOf(chain(501))).toEqual(['vertices: has 501 vertices, past the limit of 500']);
  });
});

describe('steps', () => {
  function ask(type, config, { input = {}, now = 1000, signal, mailReadAt = Infinity } = {}) {
    const { step } = compileWorkflow({ name: 'w', vertices: { a: { type, config } } }).roots[0];
    const signals = signal ? [{ name: 'go', status: 'unread', ...signal }] : [];
    return step.next({ scope: { input }, now, startedAt: 1000, signals, mailReadAt });
  }

  test('ASSERT fails with its message', () => {
    const config = { that: 'input.a + input.b == 0.3', message: 'off by {{ input.a + input.b - 0.3 }}' };
    expect(ask('ASSERT', config, { input: { a: 0.1, b: 0.2 } })).toEqual({ type: 'done', output: null });
    expect(ask('ASSERT', config, { input: { a: 0.11, b: 0.2 } }).failure).toEqual({
      kind: 'assertion',
      effect: 'none',
      message: 'off by 0.01',
    });
  });

  test('DELAY counts from when it began', () => {
    expect(ask('DELAY', { seconds: '{{ input.s }}' }, { input: { s: 1.5 }, now: 2000 })).toEqual({
      type: 'sleep',
      until: 2500,
    });
    expect(ask('DELAY', { seconds: 1.5 }, { now: 2500 }).type).toBe('done');
    expect(ask('DELAY', { until: '{{ timestamp(0) + duration("1h") }}' }).until).toBe(3_600_000);
    expect(() => ask('DELAY', { seconds: '{{ input.s }}' }, { input: { s: 'soon' } })).toThrow('got "soon"');
  });

  test('WAIT judges a signal by when it arrived', () => {
    const config = { signal: 'go', timeoutSeconds: 5 };
    expect(ask('WAIT', { signal: 'go' })).toEqual({ type: 'sleep', signal: 'go' });
    expect(ask('WAIT', config).until).toBe(6000);
    expect(ask('WAIT', config, { now: 9000, signal: { payload: 7, at: 5999 } })).toEqual({
      type: 'done',
      output: 7,
      signalIndex: 0,
    });
    expect(ask('WAIT', config, { now: 9000, signal: { payload: 7, at: 6001 } }).failure.kind).toBe('timeout');
    expect(ask('WAIT', config, { now: 9000, mailReadAt: 5000 }).type).toBe('readMail');
  });
});

test('a header that is null is left out', () => {
  expect(prepareCall({ url: 'https://example.com/', headers: { x: null, y: 1 } }).shown.headers).toEqual({
    y: '1',
  });
});

test('no wrong value or key, anywhere in a definition, is called just "invalid"', () => {
  const request = { url: 'https://example.com/', method: 'POST', headers: { x: 'y' }, query: { a: 1 } };
  const model = {
    provider: 'openai',
    model: 'm',
    prompt: 'p',
    options: { a: 1 },
    outputSchema: { type: 'object' },
  };
  const definition = {
    name: 'w',
    inputSchema: { type: 'object' },
    triggers: {
      nightly: { type: 'cron', cron: '0 0 * * *', timezone: 'UTC', missed: 'skip', input: {} },
      hook: { type: 'webhook', secret: 'HOOK' },
    },
    vertices: {
      a: call({ ...request, form: { a: 1 }, acceptStatus: [402], timeoutMs: 1 }, { undo: { ...request } }),
      b: { type: 'AGENT', after: ['a'], when: 'true', config: { ...model, tools: { t: { ...request } } } },
      c: { type: 'FOR_EACH', config: { items: [1], workflow: 'w', concurrency: 1 } },
      d: { type: 'WAIT', config: { signal: 'go', timeoutSeconds: 1 } },
      e: { type: 'DELAY', config: { seconds: 1 } },
      f: { type: 'ASSERT', config: { that: 'true', message: 'm' } },
    },
  };
  function* spoil(node) {
    yield* [null, true, -1.5, 2n ** 64n, '', [null], { 'a b': {} }];
    for (const [key, child] of typeof node === 'object' ? Object.entries(node) : []) {
      for (const wrong of spoil(child)) yield Object.assign(structuredClone(node), { [key]: wrong });
    }
  }
  expect(issuesOf(definition.vertices, definition)).toEqual([]);
  const issues = new Set([...spoil(definition)].flatMap((wrong) => issuesOf(undefined, wrong)));
  expect(issues.size).toBeGreaterThan(100);
  expect([...issues].filter((issue) => /: Invalid/.test(issue))).toEqual([]);
});
