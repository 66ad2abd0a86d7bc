import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseUserJson, stringifyJson } from './json';
import { parseInPieces, type PieceRules } from './json-pieces';

const inPieces = (text: string, rules: Partial<PieceRules> = {}) =>
  parseInPieces(text, () => undefined, {
    parse: parseUserJson,
    refusesRepeats: true,
    pieceLength: 1,
    ...rules,
  });

async function outcomeOf(parse: () => unknown): Promise<string> {
  try {
    return stringifyJson(await parse());
  } catch (error) {
    return `${(error as { status?: number }).status}`;
  }
}

test('any text, valid or with one character changed, gives what it gives whole', async () => {
  const edit = fc.tuple(fc.nat(), fc.constantFrom('', ...',:[]{}"\\0'), fc.nat(1));
  const texts = fc.tuple(fc.jsonValue({ depthSize: 'medium' }), fc.nat(2), fc.option(edit, { freq: 2 }));
  await fc.assert(
    fc.asyncProperty(texts, fc.nat(30), async ([value, indent, change], pieceLength) => {
      let text = JSON.stringify({ a: [value, 1], 7: { b: value, c: [[value]] } }, null, indent);
      const at = change ? change[0] % text.length : 0;
      if (change) text = text.slice(0, at) + change[1] + text.slice(at + change[2]);
      expect(await outcomeOf(() => inPieces(text, { pieceLength }))).toBe(
        await outcomeOf(() => parseUserJson(text)),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('digits, odd keys and the last of two equal keys are kept', async () => {
  const text = '{"__proto__":[1.10,{"a:b":[2,12345678901234567890]}],"k":[1,2],"k":{"x":1,"y":2}}';
  const parse = (piece: string) => parseUserJson(piece, { lastKeyWins: true });
  expect(stringifyJson(await inPieces(text, { parse, refusesRepeats: false }))).toBe(
    text.replace('"k":[1,2],', ''),
  );
});

test.each(['[1,\n2,\n  3 4,5]', '{"a":1,\n"b":2,"a":3}', '[1,2,]', `[1,2,${'['.repeat(300)}`, '[1,[2,NaN]]'])(
  'a fault is named at its place in the whole text: %.20j',
  async (text) => {
    const { message } = (await inPieces(text).catch((error: unknown) => error)) as Error;
    expect(() => parseUserJson(text)).toThrow(message);
  },
);

test('too many lists and objects are refused before any is built, and other work runs between pieces', async () => {
  const [parse, pace] = [vi.fn(parseUserJson), vi.fn()];
  const text = `[${'{},'.repeat(200_000)}{}]`;
  await expect(parseInPieces(text, pace, { parse, mostContainers: 100_000 })).rejects.toThrow(
    '100,000 lists',
  );
  expect([parse.mock.calls.length, pace.mock.calls.length]).toEqual([0, 2]);
  expect(await parseInPieces(text, pace, { parse })).toHaveLength(200_001);
  expect(parse).toHaveBeenCalledTimes(5);
});
