import { expect, test } from 'vitest';
import { countRuns, getOutcomes, getRunFacets, listRuns } from '@/lib/contracts/monitor';
import { createRecovery, type RecoveryPreview } from '@/lib/contracts/recoveries';
import { sendSignal, startRun } from '@/lib/contracts/runs';
import { clock } from '@/lib/core/clock';
import type { Json } from '@/lib/core/json';
import type { RunFilter } from '@/lib/core/run-filter';
import { startDestination } from '@/lib/testing/destination';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { childrenOf, loopOver, waitFor } from '@/lib/testing/loops';
import { call, publish, readRun, recover, startMany, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

const start = async (workflow: string, input: Json = {}) =>
  (await app.api(startRun, { body: { workflow, input } })).id;
const idsOf = async (query: RunFilter) =>
  (await app.api(listRuns, { query })).items.map(({ id }) => id).sort();
const whenWaiting = (id: string, count = 1) =>
  until(async () => {
    const { waits } = await readRun(app.api, id);
    return waits.length === count && waits;
  });

test.concurrent('each kind of wait is told, and lists, counts and exports agree on it', async () => {
  const { api } = app;
  const approval = await publish(api, {
    ask: { type: 'WAIT', config: { signal: 'approval', timeoutSeconds: 3600 } },
  });
  const both = await publish(api, {
    ask: waitFor('parcel'),
    rest: { type: 'DELAY', config: { seconds: 3600 } },
  });
  const loop = await publish(api, { each: loopOver(approval) });
  const workflow = [approval, both, loop];
  const [asks, rests, parent] = [await start(approval), await start(both), await start(loop, [{}])];

  const inAnHour = expect.toSatisfy((until: string) => Date.parse(until) > clock.now() + 3_000_000);
  expect(await whenWaiting(asks)).toEqual([{ kind: 'signal', name: 'approval', until: inAnHour }]);
  expect(await whenWaiting(rests, 2)).toEqual([
    { kind: 'signal', name: 'parcel' },
    { kind: 'timer', until: inAnHour },
  ]);
  expect(await whenWaiting(parent)).toEqual([{ kind: 'children' }]);
  const child = (await childrenOf(api, parent))[0]!.id;
  await whenWaiting(child);

  const cases: [RunFilter, string[]][] = [
    [{ waitingFor: ['signal'] }, [asks, rests, child]],
    [{ waitingFor: ['signal'], waitingOn: 'approval' }, [asks, child]],
    [{ waitingOn: 'parcel' }, [rests]],
    [{ waitingFor: ['timer', 'children'] }, [rests, parent]],
    [{ waitingFor: ['destination', 'slot'] }, []],
    [{ waitingFor: ['signal'], workflow: [both] }, [rests]],
    [{ waitingFor: ['signal'], parent }, [child]],
    [{ waitingFor: ['signal'], parent, loop: 'each', q: child }, [child]],
    [{ parent, loop: 'another' }, []],
    [{ waitingFor: ['signal'], q: asks }, [asks]],
    [{ waitingFor: ['signal'], status: ['FAILED'] }, []],
    [{ waitingFor: ['signal'], to: '2020-01-01T00:00:00Z' }, []],
  ];
  for (const [conditions, ids] of cases) {
    const query = { workflow, ...conditions };
    const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
    const exported = (await api.get(`/runs/export?format=jsonl&${search}`)).text;
    const { buckets } = await api(getOutcomes, { query });
    expect(
      {
        listed: await idsOf(query),
        exported: [...exported.matchAll(/^{"id":"(.+?)"/gm)].map(([, id]) => id).sort(),
        counted: (await api(countRuns, { query })).RUNNING,
        charted: buckets.reduce((sum, { counts }) => sum + counts.RUNNING, 0),
      },
      String(search),
    ).toEqual({ listed: ids.toSorted(), exported: ids.toSorted(), counted: ids.length, charted: ids.length });
  }
  expect((await api(getRunFacets, { query: { waitingOn: 'parcel' } })).workflow).toEqual([
    { value: both, count: 1 },
  ]);

  expect(await api(getRunFacets, { query: { workflow, waitingFor: ['timer'] } })).toMatchObject({
    waitingFor: [
      { value: 'signal', count: 3 },
      { value: 'children', count: 1 },
      { value: 'timer', count: 1 },
    ],
    waitingOn: [
      { value: 'approval', count: 2 },
      { value: 'parcel', count: 1 },
    ],
  });

  await api(sendSignal, { params: { id: rests, name: 'parcel' }, body: {} });
  expect(await whenWaiting(rests)).toMatchObject([{ kind: 'timer' }]);
});

test.concurrent(
  'a run waits for its destination in memory as in the lane, until it is sent',
  async ({ expect }) => {
    const { api } = app;
    let answer = (_status: number) => {};
    const answered = new Promise<number>((resolve) => (answer = resolve));
    const workflow = await publish(api, {
      pay: call(
        backend.on('/capped', () => answered),
        { destination: 'capped' },
      ),
    });
    const first = await start(workflow);
    await backend.waitFor('/capped');
    await until(async () => (await api.patch('/destinations/capped', { maxConcurrency: 1 })).status === 200);
    const waiting = [await start(workflow), ...(await startMany(api, workflow, 40))];

    const query: RunFilter = { waitingFor: ['destination'], waitingOn: 'capped' };
    await eventually(() => idsOf(query)).toEqual(waiting.toSorted());
    for (const id of [waiting[0]!, waiting.at(-1)!])
      await eventually(() => whenWaiting(id)).toEqual([{ kind: 'destination', name: 'capped' }]);

    backend.on('/capped', 'hang');
    answer(200);
    await backend.waitFor('/capped', 2);
    expect((await whenEnded(api, first)).waits).toEqual([]);
    await eventually(async () => (await idsOf(query)).length).toBe(waiting.length - 1);
    await api.post('/recoveries', { action: 'cancel', filter: { workflow } });
  },
);

test.concurrent(
  'a Cancel takes the runs that waited at its preview, and none that began to wait later',
  async () => {
    const { api } = app;
    const workflow = await publish(api, {
      first: waitFor('first'),
      second: { ...waitFor('second'), after: ['first'] },
    });
    const [early, late] = [await start(workflow), await start(workflow)];
    async function moveOn(id: string) {
      await api(sendSignal, { params: { id, name: 'first' }, body: {} });
      await until(async () => (await idsOf({ waitingOn: 'second' })).includes(id));
    }
    await moveOn(early);
    const request = { action: 'cancel' as const, filter: { waitingOn: 'second' } };
    const { asOf } = await until(async () => {
      const preview = (await api(createRecovery, { body: { ...request, dryRun: true } })) as RecoveryPreview;
      return preview.eligible === 1 && preview;
    });
    await until(() => clock.now() > Date.parse(asOf) + 50);
    await moveOn(late);

    expect(await recover(api, { ...request, asOf })).toMatchObject({ total: 1, succeeded: 1 });
    expect(await idsOf({ workflow: [workflow], status: ['RUNNING'] })).toEqual([late]);
  },
);
