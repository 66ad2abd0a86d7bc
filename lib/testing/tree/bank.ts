import { setTimeout as sleep } from 'node:timers/promises';
import { startDestination } from '../destination';

/** One request, from its arrival to its answer. */
export interface Call {
  runId: string;
  name: string;
  key: string;
  from: number;
  to: number;
  booked: boolean;
}

/** Long enough for calls that are in flight together to be seen so. */
const ANSWER_MS = 15;

/**
 * Books each key once, and refuses a share of new keys. A known key gets its first answer, until a bank that refuses
 * nothing more takes the refused ones too. A call that a crash left in doubt keeps its key, and would stay red for good.
 */
export async function startBank(random: () => number) {
  const calls: Call[] = [];
  const answers = new Map<string, number>();
  const bank = { calls, refusedShare: 0 };
  const { url, close, arrivals } = await startDestination(async ({ path, body, key = '', time }) => {
    arrivals.length = 0;
    if (bank.refusedShare === 0 && answers.get(key) === 400) answers.delete(key);
    const status = answers.get(key) ?? (random() < bank.refusedShare ? 400 : 200);
    const booked = status === 200 && !answers.has(key);
    const call = { runId: body, name: path.slice(1), key, from: time, to: Infinity, booked };
    answers.set(key, status);
    calls.push(call);
    await sleep(ANSWER_MS);
    call.to = Date.now();
    return status;
  });
  return Object.assign(bank, { url, close });
}
