import { MIB } from '@/lib/core/limits';
import { startDestination } from '@/lib/testing/destination';
import { modelSays } from '@/lib/testing/model-replies';
import { seededRandom } from '@/lib/testing/random';

/** A JSON list of just under `bytes`, of records that compress about as well as real ones. */
export function recordsOf(bytes: number, field = 'note'): string {
  const random = seededRandom(bytes);
  const word = () => random().toString(36).slice(2, 12).padEnd(10, '0');
  const record = (n: number) => `{"id":${1e6 + n},"status":"open","${field}":"${word()}${word()}${word()}"}`;
  const length = Math.floor((bytes - 2) / (record(0).length + 1));
  return `[${Array.from({ length }, (_, n) => record(n)).join()}]`;
}

/** What the heavy workflows call. It counts requests and keeps none, since their bodies come to gigabytes. */
export async function startHeavyMock() {
  const counts = new Map<string, number>();
  const bodies = new Map<string, Buffer>();
  const headers = { 'content-type': 'application/json' };

  const mock = await startDestination(({ path, url, body }) => {
    mock.arrivals.length = 0;
    counts.set(path, (counts.get(path) ?? 0) + 1);
    const query = new URL(url, mock.url).searchParams;
    if (path === '/slow') return { json: {}, delayMs: 5000 };
    if (path === '/records') {
      const field = query.get('field') ?? undefined;
      if (!bodies.has(url)) bodies.set(url, Buffer.from(recordsOf(Number(query.get('mib')) * MIB, field)));
      // A run stores equal answers once, so each gets a first id of its own.
      const records = Buffer.from(bodies.get(url)!);
      records.write(String(2e6 + counts.get(path)!), '[{"id":'.length);
      return { headers, body: records, delayMs: Number(query.get('delayMs')) };
    }
    if (!path.startsWith('/model')) return 200;
    // The model is named for the number of turns that it takes.
    const turns = Number(/"model":"(\d+)"/.exec(body)?.[1]);
    const isLast = body.split('"role":"tool"').length >= turns;
    return modelSays.openai(isLast ? { text: 'Done' } : { tools: [['look_up', {}]] });
  });
  return { url: mock.url, count: (path: string) => counts.get(path) ?? 0 };
}

export type HeavyMock = Awaited<ReturnType<typeof startHeavyMock>>;
