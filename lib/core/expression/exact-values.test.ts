import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../json';
import type { Scope } from './compiler';
import { compileTemplate, createCompiler } from './create-compiler';

const input = parseJson(`{
  "long": 1.123456789012345678, "price": 10.50, "one": 1.0, "zero": -0, "big": 1e21, "tiny": 1e-7,
  "list": ["a", "b"], "at": "2027-01-31T02:00:00.000100Z", "epoch": 1801360800.123456789, "half": "\\ud800"
}`);
const fill = (template: string) => compileTemplate(template, 'output')({ input } as Scope);

test.each([
  ['[input.long, input.price, input.one, input.zero, input.big]', '[1.123456789012345678,10.50,1.0,-0,1e21]'],
  [
    '[input.?price.orValue(0), max(input.price, 9), -input.price, abs(-input.price)]',
    '[10.50,10.50,-10.50,10.50]',
  ],
  ['[input.price == 10.5, input.one in [1], input.zero == 0, input.price > 9]', '[true,true,true,true]'],
  ['[input.long > 1.123456789012345677, input.long == 1.1234567890123457]', '[true,false]'],
  [
    '[input.list[input.one], {1: "x"}[input.one], toFixed(1, input.one), type(input.one)]',
    '["b","x","1.0","number"]',
  ],
  [
    '[input.long + 1, input.long * 2, input.long / 2]',
    '[2.123456789012345678,2.246913578024691356,0.561728394506172839]',
  ],
  [
    '[input.price + 1, input.big + 1, 9007199254740993 / 2]',
    '[11.5,1000000000000000000001,4503599627370496.5]',
  ],
  ['[10 / 3, 10 / 3 * 3, ceil(-(10 / 3) * -3), round(10 / 3, 2) * 3]', '[3.3333333333333335,10,10,9.99]'],
  [
    '[int(input.one), int(input.zero), double(input.price), round(input.long, 17)]',
    '[1,0,10.5,1.12345678901234568]',
  ],
  [
    '[double("1.123456789012345678"), fromJson(toJson(input.price)), 100.0, (1.50)]',
    '[1.123456789012345678,10.50,100,1.5]',
  ],
  [
    '[string(input.price), [input.big, input.tiny].join(" ")]',
    '["10.50","1000000000000000000000 0.0000001"]',
  ],

  ['timestamp(input.at) > timestamp("2027-01-31T02:00:00Z")', 'true'],
  ['timestamp(input.at) == timestamp("2027-01-31T03:00:00.0001+01:00")', 'true'],
  ['timestamp(input.at) == timestamp("2027-01-31T02:00:00.000200Z")', 'false'],
  [
    '[timestamp(input.at), timestamp(input.at) + duration("1ns")]',
    '["2027-01-31T02:00:00.000100Z","2027-01-31T02:00:00.000100001Z"]',
  ],
  ['timestamp(input.at) - timestamp("2027-01-31")', '"7200.0001s"'],
  [
    '[timestamp(input.epoch), timestamp(1.5)]',
    '["2027-01-31T02:00:00.123456789Z","1970-01-01T00:00:01.500Z"]',
  ],
  ['[timestamp(-0.000000001), int(timestamp(-0.5))]', '["1969-12-31T23:59:59.999999999Z",-1]'],
  ['timestamp("9999-12-31T23:59:59.999999999Z")', '"9999-12-31T23:59:59.999999999Z"'],
  ['[duration("1ns"), duration("-1.5h1us"), duration("0s")]', '["0.000000001s","-5400.000001s","0s"]'],
  ['[duration("87600h1ns") > duration("87600h"), duration("-90m").getHours()]', '[true,-1]'],

  ["base64(b'é')", '"w6k="'],
  [
    String.raw`[hex(b'ÿ'), hex(b"\303\277"), hex(b'\377'), hex(B'\xFF😀')]`,
    '["c3bf","c3bf","ff","fff09f9880"]',
  ],
  [
    String.raw`[hex(b'\\é\''), hex(b'''é'é'''), hex(br'\é'), hex(bR"""\n""")]`,
    '["5cc3a927","c3a927c3a9","5cc3a9","5c6e"]',
  ],
  [`["b'é'", string(b'é'), b'é' == bytes('é'), b'a' < b'é']`, `["b'é'","é",true,true]`],
  [String.raw`size(string(b'\xef\xbb\xbfa'))`, '2'],
])('%s', (source, expected) => expect(stringifyJson(fill(`{{ ${source} }}`))).toBe(expected));

test('text has no exponent, even inside a list', () => {
  expect(fill('{{ input.tiny }} {{ [input.big, "1e3"] }} {{ input.tiny / 3 }}')).toBe(
    '0.0000001 [1000000000000000000000,"1e3"] 0.000000033333333333333334',
  );
});

test.each([
  ['input.price.numeral', 'input.price is a number'],
  ['input.list[input.long]', 'is a list of 2'],
  [String.raw`string(b'\xff')`, 'not UTF-8'],
  ['base64(input.half)', 'half of a Unicode character'],
  ['timestamp("9999-12-31T23:59:59.999999999Z") + duration("1ns")', 'outside the years'],
  [`cel.bind(x, input.long, ${'cel.bind(x, x * x, '.repeat(40)}x${')'.repeat(41)}`, 'limit of 100000 digits'],
])('fails %#, and says why', (source, message) => expect(() => fill(`{{ ${source} }}`)).toThrow(message));

test('a stored version compiles even if its literals now fail', () => {
  const issues = [];
  const stored = createCompiler({ issues }).value(String.raw`{{ string(b'\xff') }}`);
  expect(issues).toEqual([]);
  expect(() => stored({} as Scope)).toThrow('not UTF-8');
});
