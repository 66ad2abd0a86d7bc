import { setTimeout as sleep } from 'node:timers/promises';
import { sendSignal, startBatch, startRun } from '@/lib/contracts/runs';
import type { ApiClient } from '@/lib/testing/api-client';
import { waitFor } from '@/lib/testing/loops';
import { call, publish, until } from '@/lib/testing/runs';
import { startMock } from '../support/mock';

const TICK_MS = 200;
/** Long enough for the run to be parked, so that it must be claimed to fire. */
const TIMER_MS = 6000;
const SIGNAL_AFTER_MS = 1000;
/** What has not arrived this long after the end never will. */
const PATIENCE_MS = 15_000;

export const KINDS = ['charge', 'charge in a batch', 'timer', 'signal'] as const;
type Kind = (typeof KINDS)[number];

/** Five of each kind a second. Each ends in a plain POST, and is late by the time from when it was due to that POST. */
export async function startLightWork(api: ApiClient) {
  const mock = await startMock();
  const charge = (after?: string) =>
    call(`${mock.url}/charge`, { body: { id: '{{ input.id }}' } }, { after: after ? [after] : [] });
  const delay = { type: 'DELAY', config: { until: '{{ input.at }}' } };
  const charges = await publish(api, { charge: charge() });
  const timers = await publish(api, { delay, charge: charge('delay') });
  const signals = await publish(api, { approval: waitFor('go'), charge: charge('approval') });

  const sent: { kind: Kind; dueAt: number }[] = [];
  const errors: unknown[] = [];
  const noteError = (error: unknown) => void errors.push(error);
  const expect = (kind: Kind, dueAt = Date.now()) => sent.push({ kind, dueAt }) - 1;
  let endedAt = Infinity;

  function setTimer(inMs: number) {
    const at = Date.now() + inMs;
    const input = { id: expect('timer', at), at: new Date(at).toISOString() };
    return api(startRun, { body: { workflow: timers, input } });
  }

  async function approve() {
    const id = expect('signal', Infinity);
    const run = await api(startRun, { body: { workflow: signals, input: { id } } });
    await sleep(SIGNAL_AFTER_MS);
    sent[id]!.dueAt = Date.now();
    await api(sendSignal, { params: { id: run.id, name: 'go' }, body: {} });
  }

  function tick() {
    const runs = [{ input: { id: expect('charge in a batch') } }];
    api(startBatch, { body: { workflow: charges, runs } }).catch(noteError);
    api(startRun, { body: { workflow: charges, input: { id: expect('charge') } } }).catch(noteError);
    setTimer(TIMER_MS).catch(noteError);
    approve().catch(noteError);
  }

  for (let inMs = SIGNAL_AFTER_MS; inMs < TIMER_MS; inMs += TICK_MS) await setTimer(inMs);
  const ticker = setInterval(tick, TICK_MS).unref();
  await mock.waitFor('/charge', 20);

  const idOf = ({ body }: { body: string }) => (JSON.parse(body) as { id: number }).id;
  function outcomes() {
    const arrivedAt = new Map(mock.arrivals.map((arrival) => [idOf(arrival), arrival.time]));
    return sent
      .map(({ kind, dueAt }, id) => ({ kind, dueAt, arrivedAt: arrivedAt.get(id) }))
      .filter(({ dueAt }) => dueAt <= endedAt);
  }

  return {
    workflows: [charges, timers, signals],
    /** Judges all that was due until now. */
    async stop() {
      clearInterval(ticker);
      endedAt = Date.now();
      const missing = () => outcomes().filter(({ arrivedAt }) => !arrivedAt).length;
      await until(() => missing() === 0 || Date.now() > endedAt + PATIENCE_MS);
      const latenessMs = (kind: Kind) =>
        outcomes()
          .filter((outcome) => outcome.kind === kind)
          .map(({ dueAt, arrivedAt = Date.now() }) => arrivedAt - dueAt);
      const repeated = mock.arrivals.length - new Set(mock.arrivals.map(idOf)).size;
      return { latenessMs, errors, missing: missing(), repeated };
    },
  };
}
