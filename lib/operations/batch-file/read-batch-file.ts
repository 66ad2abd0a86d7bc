import type { BatchFormat } from '@/lib/contracts/triggers';
import { decodeText } from '@/lib/core/decode-text';
import { isJsonObject, parseUserJson, type Json } from '@/lib/core/json';
import { refusePreamble } from '@/lib/core/preamble';
import { Problem } from '@/lib/core/problem';
import { readCsv } from './read-csv';
import { refuseTooManyRows, type Row, type Rows } from './rows';

const MAX_COLUMNS_SHOWN = 200;
const JSON_RULE =
  'A JSON file is a list of inputs, [{...}, {...}], and a JSON Lines file has one input on each line';

function readList(text: string): Row[] {
  const inputs = parseUserJson(text, { envelope: 1 });
  if (!Array.isArray(inputs)) throw new Problem(400, `The file is not a list. ${JSON_RULE}`);
  refuseTooManyRows(inputs.length);
  return inputs.map((input, index) => ({ place: `item ${index + 1}`, input, issues: [] }));
}

function readJsonLines(text: string): Row[] {
  const rows: Row[] = [];
  for (let start = 0, number = 1; start < text.length; number++) {
    const end = text.indexOf('\n', start) + 1 || text.length;
    const line = text.slice(start, end).trimEnd();
    start = end;
    if (!line) continue;
    refuseTooManyRows(rows.length + 1);
    try {
      rows.push({ place: `line ${number}`, input: parseUserJson(line), issues: [] });
    } catch (error) {
      const [issue] = (error as Problem).issues;
      throw new Problem(400, `${issue?.message} (line ${number}, column ${issue?.column}). ${JSON_RULE}`);
    }
  }
  return rows;
}

function withColumns(rows: Row[]): Rows {
  const keys = new Set(rows.flatMap(({ input }) => (isJsonObject(input) ? Object.keys(input) : [])));
  return { rows, columns: [...keys].slice(0, MAX_COLUMNS_SHOWN) };
}

function formatOf(text: string): BatchFormat {
  const first = /\S/.exec(text)?.[0];
  return first === '[' ? 'json' : first === '{' ? 'jsonl' : 'csv';
}

/** The inputs in a file. Throws a Problem when the file as a whole cannot be read. */
export async function readBatchFile(
  bytes: Uint8Array,
  { format: given, inputSchema, keyColumn }: { format?: BatchFormat; inputSchema?: Json; keyColumn?: string },
): Promise<Rows & { format: BatchFormat }> {
  const text = decodeText(bytes);
  refusePreamble(text);
  const format = given ?? formatOf(text);
  const read =
    format === 'csv'
      ? await readCsv(text, inputSchema, keyColumn)
      : withColumns(format === 'json' ? readList(text) : readJsonLines(text));
  if (!read.rows.length) throw new Problem(400, 'The file has no rows of data');
  if (format === 'jsonl' && !given && read.rows.length === 1) {
    throw new Problem(
      400,
      `The file is one object, which may be an input or a wrapper around them. ${JSON_RULE}; for a single line, give format=jsonl`,
    );
  }
  return { ...read, format };
}
