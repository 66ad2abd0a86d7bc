import { expect, test } from 'vitest';
import { compileWorkflow } from '../compile-workflow';
import { drill } from './drill';

const call = (method: string, after: string[] = [], config = {}, rest = {}) => ({
  type: 'GATEWAY',
  after,
  config: { url: 'https://api.test/x', method, ...config },
  ...rest,
});
const undo = { url: 'https://api.test/undo', method: 'POST' };

function sourceOf(name: string, vertices, sample?) {
  const definition = { name, vertices };
  return { graph: compileWorkflow(definition), version: 1, definition, sample };
}

function reportOf(root, { children = [], request = {} } = {}) {
  const sources = new Map(children.map((child) => [child.graph.name, child]));
  const steps = drill(root, { sources, settings: { secrets: {}, vars: {} }, now: 1e12 }, request);
  for (;;) {
    const { done, value } = steps.next();
    if (!done) continue;
    const at = Object.fromEntries(
      value.calls.map((drilled) => [
        drilled.vertex,
        { ...drilled, ...Object.fromEntries(drilled.cases.map((one) => [one.fault, one])) },
      ]),
    );
    return { ...value, at };
  }
}

const renewal = {
  invoice: call('GET', [], { url: 'https://billing.test/invoices/{{ input.invoice.id }}' }),
  charge: call(
    'POST',
    ['invoice'],
    {
      body: { cents: '{{ steps.invoice.body.lines[1].total * 100 }}' },
      idempotent: true,
      acceptStatus: [402],
    },
    { undo },
  ),
  receipt: call('POST', ['charge'], {}, { when: 'steps.charge.status != 402' }),
  dunning: call('POST', ['charge'], { maxAutoRetries: 0 }, { when: 'steps.charge.status == 402' }),
  flag: call('PUT', ['dunning']),
};

test('each fault follows the real retry rules', () => {
  const { at, warnings } = reportOf(sourceOf('renewal', renewal));
  expect(warnings).toEqual([]);
  expect(at.charge).toMatchObject({
    destination: 'https://api.test',
    503: { stopsAt: 'charge', kind: 'http_error', effect: 'unknown', sends: 4, seconds: 7, written: [] },
    400: { sends: 1, seconds: 0, retrySafe: true },
    429: { kind: 'external_overload', sends: 16 },
    timeout: { kind: 'timeout', effect: 'unknown', sends: 4, seconds: 127, retrySafe: true },
  });
  expect(at.receipt.timeout).toMatchObject({
    sends: 1,
    retrySafe: false,
    written: ['charge'],
    withoutUndoCount: 0,
  });
  expect(at.dunning[429].sends).toBe(1);
});

test('a 503 leaves a plain POST doubtful, unless the call says refusedStatus or readOnly', () => {
  const { at } = reportOf(
    sourceOf('posts', {
      plain: call('POST'),
      refused: call('POST', ['plain'], { refusedStatus: [503] }),
      search: call('POST', ['refused'], { readOnly: true }),
    }),
  );
  expect(at.plain[503]).toMatchObject({ effect: 'unknown', sends: 1, retrySafe: false });
  expect(at.refused[503]).toMatchObject({ effect: 'none', sends: 4, retrySafe: true });
  expect(at.search).toMatchObject({ write: false, 503: { sends: 4, retrySafe: true } });
});

test('says which writes lack undo or idempotent', () => {
  const { calls } = reportOf(sourceOf('renewal', renewal));
  expect(
    calls.filter(({ write }) => write).map(({ vertex, undo, idempotent }) => [vertex, undo, idempotent]),
  ).toEqual([
    ['charge', true, true],
    ['receipt', false, false],
    ['dunning', false, false],
    ['flag', false, true],
  ]);
});

test('a skipped branch is reached by an accepted status, or else forced', () => {
  const vip = call('POST', ['invoice'], {}, { when: 'input.vip == true' });
  const source = sourceOf('renewal', { ...renewal, vip, gift: call('POST', ['vip']) });
  const { at } = reportOf(source);
  expect(at.flag).toMatchObject({
    reachedBy: { vertex: 'charge', status: 402 },
    forced: false,
    400: { written: ['dunning'] },
  });
  expect(at.gift).toMatchObject({
    reachedBy: null,
    forced: true,
    400: { written: ['charge', 'vip', 'receipt'] },
  });
});

test('given data comes first', () => {
  const given = (outputs) => reportOf(sourceOf('renewal', renewal), { request: { outputs } }).at;
  expect(given({ charge: { status: 402 } })).toMatchObject({
    dunning: { reachedBy: null },
    receipt: { reachedBy: { status: 200 }, 503: { written: ['charge'] } },
  });
  expect(() => given({ chrage: {} })).toThrow('outputs.chrage: names no vertex');
});

test("what fails on a recent run's data is a warning, and the drill goes on", () => {
  const sample = {
    runId: 'r',
    input: { invoice: { id: 5 } },
    outputs: new Map([['invoice', { body: { lines: [] } }]]),
  };
  const check = { type: 'ASSERT', config: { that: 'input.invoice.id == 6', message: 'wrong invoice' } };
  const vertices = {
    ...renewal,
    check,
    last: call('GET', ['check'], { query: { k: '{{ secrets.UNSET }}' } }),
  };
  const { warnings, sampleRunId, at } = reportOf(sourceOf('renewal', vertices, sample));
  expect(Object.fromEntries(warnings.map(({ vertex, message }) => [vertex, message]))).toEqual({
    check: 'wrong invoice',
    charge: expect.stringContaining('lines[1]'),
    last: expect.stringContaining('UNSET'),
  });
  expect([sampleRunId, at.receipt[400].written]).toEqual(['r', ['charge']]);
});

test('a parallel branch goes on while the fault backs off, up to its delay', () => {
  const pause = { type: 'DELAY', after: ['b2'], config: { seconds: 20 } };
  const vertices = {
    a: call('GET'),
    b1: call('POST'),
    b2: call('POST', ['b1']),
    pause,
    b3: call('POST', ['pause']),
  };
  const { a } = reportOf(sourceOf('parallel', vertices)).at;
  expect([a[400].written, a[503].written, a[429].written]).toEqual([
    ['b1'],
    ['b1', 'b2'],
    ['b1', 'b2', 'b3'],
  ]);
});

test('an accepted status stops nothing', () => {
  const { a } = reportOf(sourceOf('accepting', { a: call('POST', [], { acceptStatus: [400] }) })).at;
  expect(a[400]).toMatchObject({ stopsAt: null, kind: null, sends: 1, written: [] });
});

test('goes into loops, past waits, and through an agent and its tools', () => {
  const tools = { note: { url: 'https://crm.test/{{ args.id }}', method: 'POST' } };
  const nightly = sourceOf('nightly', {
    list: call('GET'),
    approval: { type: 'WAIT', after: ['list'], config: { signal: 'go' } },
    each: {
      type: 'FOR_EACH',
      after: ['approval'],
      when: 'steps.approval.ok == 1',
      config: { items: '{{ steps.list.body.due }}', workflow: 'renewal' },
    },
    again: { type: 'FOR_EACH', config: { items: [1], workflow: 'nightly' } },
    summary: {
      type: 'AGENT',
      after: ['each'],
      config: { provider: 'openai', model: 'm', prompt: 'p', tools },
    },
  });
  const { at, warnings } = reportOf(nightly, { children: [sourceOf('renewal', renewal), nightly] });
  expect(warnings).toEqual([{ vertex: 'again', message: expect.stringContaining('leads back to itself') }]);
  expect(at['each/receipt'].timeout).toMatchObject({
    stopsAt: 'each/receipt',
    retrySafe: false,
    written: ['each/charge'],
  });
  expect(at['each/flag'].reachedBy).toEqual({ vertex: 'each/charge', status: 402 });
  expect(at['summary/note']).toMatchObject({ write: true, timeout: { retrySafe: false } });
  expect(at.summary).toMatchObject({
    write: false,
    timeout: { sends: 4, retrySafe: true, written: ['each/charge', 'each/receipt', 'summary/note'] },
  });
});

test('a long list of writes is cut, and still counted', () => {
  const chain = Array.from({ length: 30 }, (_, n) => [`v${n}`, call('POST', n ? [`v${n - 1}`] : [])]);
  const last = reportOf(sourceOf('chain', Object.fromEntries(chain))).at.v29[400];
  expect([last.written.length, last.written.at(-1), last.writtenCount, last.withoutUndoCount]).toEqual([
    25,
    'v28',
    29,
    29,
  ]);
});

test('refuses more vertices than its limit', () => {
  const many = (count, vertex) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`v${n}`, vertex]));
  const parent = sourceOf(
    'parent',
    many(40, { type: 'FOR_EACH', config: { items: [1], workflow: 'child' } }),
  );
  expect(() => reportOf(parent, { children: [sourceOf('child', many(40, call('GET')))] })).toThrow(
    'at most 1000',
  );
});

test("a signal is made up from its WAIT's schema, and the timeout's branch is played too", () => {
  const schema = { required: ['approved'], properties: { approved: { type: 'boolean' } } };
  const config = { signal: 'go', schema, timeoutSeconds: 60, onTimeout: { approved: false } };
  const root = sourceOf('refund', {
    approval: { type: 'WAIT', config },
    pay: call('POST', ['approval'], {}, { when: 'steps.approval.approved' }),
    decline: call('POST', ['approval'], {}, { when: '!steps.approval.approved' }),
  });
  const { at, warnings } = reportOf(root);
  expect(warnings).toEqual([]);
  expect(at.pay).toMatchObject({ reachedBy: null, forced: false });
  expect(at.decline).toMatchObject({
    reachedBy: { vertex: 'approval', status: 'timeout' },
    400: { written: [] },
  });
  expect(() => reportOf(root, { request: { outputs: { approval: { aproved: true } } } })).toThrow(
    'outputs.approval.approved: is required',
  );
});
