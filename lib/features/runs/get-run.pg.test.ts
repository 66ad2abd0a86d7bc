import { expect, test } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const server = forThisFile(startDestination);

const MEGABYTE = 'p'.repeat(1024 * 1024);
const get = (url: string) => call(url, { method: 'GET' });
const valueOf = async (id: string, omitted) =>
  (await app.api.get(`/runs/${id}/values/${omitted.id}`)).body.value;

test('a run of many large answers and outputs parks with a small journal, and its description stays small', async () => {
  const url = server.on('/pages', ({ url }) => ({ json: url + MEGABYTE }));
  const steps = [
    ...Array.from({ length: 6 }, (_, n) => get(`${url}?page=${n}`)),
    ...Array.from({ length: 10 }, (_, n) => ({
      type: 'TRANSFORM',
      config: { value: `${n}{{ steps.s0.body }}` },
    })),
    { type: 'WAIT', config: { signal: 'go' } },
  ].map((step, n) => [`s${n}`, { ...step, after: n ? [`s${n - 1}`] : [] }]);
  const workflow = await publish(app.api, Object.fromEntries(steps), { output: '{{ steps.s15 }}' });
  const { id } = (await app.api.post('/runs', { workflow })).body;
  const parked = 'select bytes from live_run where run_id = $1 and owner is null and lane is null';
  const { bytes } = await until(async () => (await app.context.db.query(parked, [id]))[0]);
  expect(bytes).toBeLessThan(20_000);
  const { text, body } = await app.api.get(`/runs/${id}`);
  expect(text.length).toBeLessThan(20_000);
  expect((await valueOf(id, body.steps.s5.outputOmitted)).body).toBe(`/pages?page=5${MEGABYTE}`);

  await app.api.post(`/runs/${id}/signals/go`, {});
  const { output } = await whenEnded(app.api, id);
  expect(output).toBe(`9/pages?page=0${MEGABYTE}`);
  const brief = (await app.api.get(`/runs/${id}?brief=true`)).body;
  expect([brief.output, await valueOf(id, brief.outputOmitted)]).toEqual([null, output]);
});
