import { expect, test } from 'vitest';
import { compileWorkflow } from '../graph/compile-workflow';
import { emptyRunState } from '../state';
import { lookAhead } from './look-ahead';

const ask = { type: 'WAIT', config: { signal: 'go' } };
const post = (body, more = {}) => ({
  type: 'GATEWAY',
  after: ['ask'],
  config: { url: 'https://api.test/x', method: 'POST', body },
  ...more,
});

/** The fields that each payload is refused for. */
function refusals({ output, ...vertices }, ...payloads) {
  const graph = compileWorkflow({ name: 'w', vertices: { ask, ...vertices }, ...(output && { output }) });
  const run = { state: emptyRunState(), scope: { input: { total: 500 }, vars: {} } };
  return payloads.map((payload) =>
    lookAhead(graph, run, graph.vertices.get('ask'), payload).map(({ path }) => path),
  );
}

test('a condition needs its field, as a boolean', () => {
  const pay = post({}, { when: 'steps.ask.approved' });
  for (const payload of [{ aproved: true }, {}, null, { approved: 'yes' }, { approved: null }])
    expect(refusals({ pay }, payload)).toEqual([['approved']]);
  expect(refusals({ pay }, { approved: true }, { approved: false, note: 'x' })).toEqual([[], []]);
});

test('an optional read needs nothing', () => {
  const body = {
    note: '{{ steps.ask.?note.orValue("") }}',
    by: '{{ has(steps.ask.by) ? steps.ask.by : "" }}',
    whole: '{{ steps.ask }}',
  };
  const undo = { url: 'https://api.test/{{ steps.ask.ticket }}', method: 'POST' };
  expect(refusals({ pay: post(body, { undo }) }, {})).toEqual([[]]);
});

test('only the branch that the payload and the input choose needs its fields', () => {
  const vertices = {
    pay: post('{{ steps.ask.amount }}', { when: 'steps.ask.approved' }),
    tell: post('{{ steps.ask.payee.email }}', { after: ['pay'] }),
    audit: post('{{ steps.ask.auditor }}', { when: 'input.total > 1000' }),
    output: '{{ has(steps.pay) ? "paid" : steps.ask.reason }}',
  };
  expect(
    refusals(vertices, { approved: true }, { approved: false }, { approved: false, reason: 'x' }),
  ).toEqual([['amount', 'payee.email'], ['reason'], []]);
});

test('a refusal that an ASSERT stops needs nothing beyond it', () => {
  const config = { that: 'steps.ask.approved', message: 'Refused: {{ steps.ask.reason }}' };
  const vertices = {
    gate: { type: 'ASSERT', after: ['ask'], config },
    pay: post('{{ steps.ask.amount }}', { after: ['gate'] }),
  };
  expect(refusals(vertices, {}, { approved: false }, { approved: true })).toEqual([
    ['approved'],
    [],
    ['amount'],
  ]);
});

test('a call yet to be made hides the branches that it decides, but not the steps after it', () => {
  const vertices = {
    look: post({}),
    maybe: post('{{ steps.ask.code }}', { after: ['look'], when: 'has(steps.look.body.id)' }),
    pay: post({ id: '{{ steps.look.body.id }}', amount: '{{ steps.ask.amount }}' }, { after: ['look'] }),
  };
  expect(refusals(vertices, {})).toEqual([['amount']]);
});

test("a loop needs its list, but not what only its items' input reads", () => {
  const config = { workflow: 'child', items: '{{ steps.ask.rows }}', input: '{{ steps.ask.tag }}' };
  expect(refusals({ each: { type: 'FOR_EACH', after: ['ask'], config } }, {}, { rows: [] })).toEqual([
    ['rows'],
    [],
  ]);
});

test("a failure that is down to other data is not the payload's", () => {
  expect(refusals({ pay: post('{{ steps.ask.n + input.absent }}') }, { n: 1 })).toEqual([[]]);
});

test('publishing refuses an onTimeout that later steps could not read, or that has no timeout', () => {
  const publish = (config) => () =>
    compileWorkflow(
      {
        name: 'w',
        vertices: {
          ask: { type: 'WAIT', config: { signal: 'go', ...config } },
          pay: post({}, { when: 'steps.ask.approved' }),
        },
      },
      { publishing: true },
    );
  expect(publish({ timeoutSeconds: 1, onTimeout: { aproved: false } })).toThrow(
    'vertices.ask.config.onTimeout: approved is required, because the step pay reads it',
  );
  expect(publish({ timeoutSeconds: 1, onTimeout: { approved: '{{ input.total < 5 }}' } })).not.toThrow();
  expect(publish({ onTimeout: { approved: false } })).toThrow('needs timeoutSeconds');
  expect(publish({ schema: { requird: ['approved'] } })).toThrow(
    'config.schema: is not a usable JSON Schema',
  );
});
