import { expect, test } from 'vitest';
import { forThisFile } from '@/lib/testing/for-this-file';
import { loopOver } from '@/lib/testing/loops';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);

const PASS = { type: 'TRANSFORM', config: { value: 1 } };
const publish = (name, vertices) => app.api.post('/workflows', { name, vertices });
const always = (workflow) => ({ each: loopOver(workflow, { items: [1] }) });

test.each([
  ['a written list', 400, { items: ['{{ input }}'] }],
  ['a constant expression', 400, { items: '{{ [1, 2].map(n, n * 2) }}' }],
  ['the same input again', 400, { items: '{{ input.rows }}', input: '{{input}}' }],
  ['items that can run out', 201, { items: '{{ input.children }}' }],
  ['items from a step', 201, { items: '{{ steps.first }}', input: '{{ input }}' }],
  ['an empty list', 201, { items: [] }],
  ['a condition', 201, { items: [1] }, { when: 'input.more' }],
  ['a condition above it', 201, { items: [1] }, {}, { when: 'input.more' }],
])('publishing a loop over itself with %s answers %i', async (_, status, config, own = {}, above = {}) => {
  const each = { ...loopOver('itself', config), after: ['first'], ...own };
  expect((await publish('itself', { first: { ...PASS, ...above }, each })).status).toBe(status);
});

test('a cycle through others is refused by the publish or the deploy that would close it', async () => {
  await publish('a', always('b'));
  await publish('b', always('c'));
  const refused = await publish('c', always('a'));
  expect(refused.status).toBe(400);
  expect(refused.text).toContain('c → a → b → c');

  await publish('d', { pass: PASS });
  expect((await publish('d', always('e'))).status).toBe(201);
  expect((await publish('e', always('d'))).status).toBe(201);
  const deploy = await app.api.post('/workflows/d/deployments', { version: 2 });
  expect(deploy.status).toBe(400);
  expect(deploy.text).toContain('d → e → d');
});
