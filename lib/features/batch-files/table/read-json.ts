import { isJsonObject, parseUserJson } from '@/lib/core/json';
import { parseInPieces } from '@/lib/core/json-pieces';
import { Problem } from '@/lib/core/problem';
import type { ReadSettings } from './grid';
import { refuseTooManyRows, type Row, type Rows } from './rows';

const MAX_COLUMNS_SHOWN = 200;
/** The most lists and objects in one file. This many take about 200 MiB. */
const MOST_CONTAINERS = 3_000_000;
const JSON_RULE =
  'A JSON file is a list of inputs, [{...}, {...}], and a JSON Lines file has one input on each line';

async function readList(text: string, { maxRows, pace }: ReadSettings): Promise<Row[]> {
  const parse = (piece: string) => parseUserJson(piece, { envelope: 1 });
  const inputs = await parseInPieces(text, pace, {
    parse,
    refusesRepeats: true,
    mostContainers: MOST_CONTAINERS,
  });
  if (!Array.isArray(inputs)) throw new Problem(400, `The file is not a list. ${JSON_RULE}`);
  refuseTooManyRows(inputs.length, maxRows);
  return inputs.map((input, index) => ({ place: `item ${index + 1}`, input, issues: [] }));
}

async function readLines(text: string, { format, maxRows, pace }: ReadSettings): Promise<Row[]> {
  const rows: Row[] = [];
  for (let start = 0, number = 1; start < text.length; number++) {
    await pace();
    const end = text.indexOf('\n', start) + 1 || text.length;
    const line = text.slice(start, end).trimEnd();
    start = end;
    if (!line) continue;
    refuseTooManyRows(rows.length + 1, maxRows);
    try {
      rows.push({ place: `line ${number}`, input: parseUserJson(line), issues: [] });
    } catch (error) {
      const [issue] = (error as Problem).issues;
      throw new Problem(400, `${issue?.message} (line ${number}, column ${issue?.column}). ${JSON_RULE}`);
    }
  }
  if (!format && rows.length === 1) {
    throw new Problem(
      400,
      `The file is one object, which may be an input or a wrapper around them. ${JSON_RULE}; for a single line, give format=jsonl`,
    );
  }
  return rows;
}

export async function readJson(
  source: string,
  format: 'json' | 'jsonl',
  settings: ReadSettings,
): Promise<Rows> {
  // JSON escapes the line breaks in its strings, so no value changes.
  const text = source.replace(/\r\n?/g, '\n');
  const rows = await (format === 'json' ? readList : readLines)(text, settings);
  const names = new Set<string>();
  for (const { input } of rows) {
    await settings.pace();
    for (const name of isJsonObject(input) ? Object.keys(input) : []) names.add(name);
  }
  return { rows, columns: [...names].slice(0, MAX_COLUMNS_SHOWN) };
}
