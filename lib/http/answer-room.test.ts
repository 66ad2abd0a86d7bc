import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { ByteBudget } from '@/lib/core/byte-budget';
import { MIB } from '@/lib/core/limits';
import { prepareCall, SEND_IDENTITY } from '@/lib/testing/calls';
import { type Script, startDestination } from '@/lib/testing/destination';
import { until } from '@/lib/testing/runs';
import { AnswerRoom } from './answer-room';

const TIMEOUT_MS = 1500;
const TEXT = 'x'.repeat(2 * MIB);
const JUST_PAST_SMALL = TEXT.slice(0, 64 * 1024 + 1);

const destination = await startDestination();
afterAll(() => destination.close());

const inChunks: Script = (_, response: ServerResponse) => void response.write(TEXT, () => response.end());
const withLength = (body: string) => ({ body, headers: { 'content-length': String(body.length) } });
const ANSWERS: Record<string, [Script, string]> = {
  '/length': [withLength(TEXT), TEXT],
  '/chunked': [inChunks, TEXT],
  '/gzip': [{ body: gzipSync(TEXT), headers: { 'content-encoding': 'gzip' } }, TEXT],
  '/then-closed': [
    (_, response) => {
      const { socket } = response;
      response.writeHead(200, withLength(JUST_PAST_SMALL).headers).end(JUST_PAST_SMALL, () => socket!.end());
    },
    JUST_PAST_SMALL,
  ],
};

/** Sends a plain POST for each kind of answer while another workflow has all the room. */
async function sendWithoutRoom() {
  const [raw, parsed] = [0, 1].map(() => new ByteBudget({ medium: MIB, large: 8 * MIB })) as [
    ByteBudget,
    ByteBudget,
  ];
  const others = [MIB, 8 * MIB].map((bytes) => {
    const room = raw.reserve('other');
    expect(room.tryGrow(bytes)).toBe(true);
    return room;
  });
  const rooms: AnswerRoom[] = [];
  const results = Object.entries(ANSWERS).map(([path, [script]]) => {
    const room = new AnswerRoom(raw.reserve('ours'), parsed.reserve('ours'));
    rooms.push(room);
    const call = prepareCall({ url: destination.on(path, script), method: 'POST', timeoutMs: TIMEOUT_MS });
    return call.send({ ...SEND_IDENTITY, room }).finally(() => room.release());
  });
  await until(() => rooms.every((room) => room.raw.isWaiting));
  return { raw, parsed, others, rooms, results: Promise.all(results) };
}

test('an answer waits for room past its timeout and is then read whole, and a small one never waits', async () => {
  const { raw, parsed, others, results } = await sendWithoutRoom();
  const room = new AnswerRoom(raw.reserve('ours'), parsed.reserve('ours'));
  expect((await prepareCall({ url: destination.url }).send({ ...SEND_IDENTITY, room })).ok).toBe(true);
  await sleep(TIMEOUT_MS);
  for (const other of others) other.release();
  const lengths = (await results).map((result) =>
    result.ok ? (result.response.body as string).length : result.message,
  );
  expect(lengths).toEqual(Object.values(ANSWERS).map(([, text]) => text.length));
  expect([raw.used, parsed.used]).toEqual([0, 0]);
});

test('an answer that nobody wants any more stops waiting', async () => {
  const { raw, rooms, results } = await sendWithoutRoom();
  for (const room of rooms) room.stopWaiting();
  for (const result of await results)
    expect(result).toMatchObject({
      ok: false,
      effect: 'applied',
      message: expect.stringContaining('cancelled'),
    });
  expect(raw.keepsWaiting('ours')).toBe(false);
});
