import { expect, test } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, readRun, recover, runToEnd } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

/** As if a later release had dropped a key, and this were its first start. */
async function spoil(workflow) {
  const { context } = app;
  await context.db.query(
    `update workflow_version set definition = replace(definition, '"method"', '"verb"') where workflow = $1`,
    [workflow],
  );
  context.catalog.graphs.clear();
}

test('a run whose version no longer compiles stays readable, and its writes stay guarded', async () => {
  const { api } = app;
  const workflow = await publish(api, {
    ship: call(backend.on('/ship', 400), {}, { after: ['charge'] }),
    charge: call(backend.on('/charge', 200)),
  });
  const before = await runToEnd(api, workflow);
  const { id } = before;
  await spoil(workflow);

  const read = await readRun(api, id);
  expect(read).toEqual(before);
  expect(Object.keys(read.steps)).toEqual(['charge', 'ship']);
  expect((await api.post(`/runs/${id}/signals/any`, {})).status).toBe(202);

  await recover(api, { action: 'retry', runIds: [id] });
  expect(await readRun(api, id)).toMatchObject({
    status: 'FAILED',
    steps: {
      charge: { status: 'SUCCEEDED' },
      '(engine)': { error: { message: expect.stringContaining('Its version cannot run') } },
    },
  });
  const preview = await api.post('/recoveries', { action: 'start_over', filter: { workflow }, dryRun: true });
  expect(preview.body).toMatchObject({ eligible: 0, repeatedWrites: [{ vertex: 'charge' }] });
});

test('such a run is not called undone when no undo call could be sent', async () => {
  const undo = { url: backend.on('/refund', 200), method: 'POST' };
  const workflow = await publish(app.api, { charge: call(backend.on('/charge', 200), {}, { undo }) });
  const { id } = await runToEnd(app.api, workflow);
  await spoil(workflow);
  await recover(app.api, { action: 'undo', runIds: [id] });
  expect(await readRun(app.api, id)).toMatchObject({
    status: 'FAILED',
    error: { message: expect.stringContaining('Its version cannot run') },
  });
});

test('a write that was resolved unsent still guards Start over once its version no longer compiles', async () => {
  const { api } = app;
  const workflow = await publish(api, {
    charge: call(backend.on('/charge', 200), { body: '{{ input.absent }}' }),
    ship: call(backend.on('/ship', 400), {}, { after: ['charge'] }),
  });
  const runIds = [(await runToEnd(api, workflow)).id];
  await recover(api, { action: 'resolve', mode: 'continue', output: null, runIds });
  await spoil(workflow);
  await recover(api, { action: 'retry', runIds });
  const preview = await api.post('/recoveries', { action: 'start_over', filter: { workflow }, dryRun: true });
  expect(preview.body).toMatchObject({ eligible: 0, repeatedWrites: [{ vertex: 'charge' }] });
});
