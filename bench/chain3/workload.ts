import assert from 'node:assert/strict';
import { Pool } from 'undici';
import { inParallel, percentile, seconds } from '../support/measure';

export interface Value {
  run: string;
  value: number;
}

/** Each resolves once the engine has recorded the end of the runs. */
export interface Driver {
  runOne(input: Value): Promise<Value>;
  runAll(inputs: Value[]): Promise<void>;
}

export interface Chain3Result {
  runsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
}

export const PADDING = 'x'.repeat(150);
export const STEPS = [1, 2, 3];

export function jsonClient(origin: string, connections: number, headers: Record<string, string> = {}) {
  const pool = new Pool(origin, { connections });
  const allHeaders = { 'content-type': 'application/json', accept: 'application/json', ...headers };
  return async <Answer>(path: string, body?: unknown): Promise<Answer> => {
    const method = body === undefined ? 'GET' : 'POST';
    const response = await pool.request({ path, method, headers: allHeaders, body: JSON.stringify(body) });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${path} answered ${response.statusCode}: ${text}`);
    return JSON.parse(text || 'null') as Answer;
  };
}

/** The step, for engines that run it as code: about 200 bytes, built from the output of the step before. */
export function stepCaller(backendUrl: string) {
  const backend = jsonClient(backendUrl, 128);
  return (step: number, { run, value }: Value) =>
    backend<Value>(`/step/${step}`, { run, step, value, pad: PADDING });
}

/** For an engine that is driven with one request for each run. */
export function oneByOne(runOne: Driver['runOne'], inFlight: number): Driver {
  const check = async (input: Value | undefined) =>
    assert.equal((await runOne(input as Value)).value, STEPS.length);
  return { runOne, runAll: (inputs) => inParallel(inputs.length, inFlight, (index) => check(inputs[index])) };
}

let made = 0;
export const makeInputs = (count: number): Value[] =>
  Array.from({ length: count }, () => ({ run: `run-${made++}`, value: 0 }));

/** Throughput is from the first submission to the last end, over at least `leastSeconds`, after a warm-up. */
export async function measureChain3(
  driver: Driver,
  backendUrl: string,
  leastSeconds: number,
): Promise<Chain3Result> {
  const backend = jsonClient(backendUrl, 1);
  async function round(count: number) {
    await backend('/tally', {});
    const inputs = makeInputs(count);
    const took = await seconds(() => driver.runAll(inputs));
    assert.deepEqual(await backend('/tally', {}), { 1: count, 2: count, 3: count });
    return { count, took };
  }

  let last = await round(100);
  while (last.took < 1.5) last = await round(last.count * 2);

  const latencies: number[] = [];
  const stopAt = performance.now() + leastSeconds * 800;
  for (const input of makeInputs(2000)) {
    latencies.push(
      1000 * (await seconds(async () => assert.equal((await driver.runOne(input)).value, STEPS.length))),
    );
    if (performance.now() > stopAt) break;
  }

  do last = await round(Math.ceil((last.count / last.took) * leastSeconds * 1.4));
  while (last.took < leastSeconds);
  return {
    runsPerSecond: last.count / last.took,
    p50Ms: percentile(latencies, 0.5),
    p99Ms: percentile(latencies, 0.99),
  };
}
