import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { CsvError, parse, type Options } from 'csv-parse';
import { parse as parseSync } from 'csv-parse/sync';
import type { Json } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { fieldsOf } from './cell-types';
import { columnsOf, loosely, readRows } from './csv-columns';
import { checkShape, type Line } from './csv-shape';
import { refuseTooManyRows, type Rows } from './rows';

const DELIMITERS = [',', ';', '\t', '|'];
const CHUNK_BYTES = 64 * 1024;
const DIALECT: Options = { trim: true, relax_column_count: true, relax_quotes: true, skip_empty_lines: true };

/** The one that splits the first lines most evenly, and then into the most cells. */
function findDelimiter(text: string): string {
  const sample = text.slice(0, CHUNK_BYTES);
  const scores = DELIMITERS.map((delimiter) => {
    const records = parseSync(sample, { ...DIALECT, delimiter, to: 20, skip_records_with_error: true });
    const widths = records.map(({ length }) => length).filter((width) => width > 1);
    const [header = 0] = widths;
    return widths.filter((width) => width === header).length * 1000 + header;
  });
  return DELIMITERS[scores.indexOf(Math.max(...scores))] ?? ',';
}

/** In chunks, because the engine shares this thread. */
async function readLines(text: string, delimiter: string): Promise<Line[]> {
  const lines: Line[] = [];
  const bytes = Buffer.from(text);
  let lastRow = { lines: 0, bytes: 0 };
  const parser = parse({
    ...DIALECT,
    delimiter,
    on_record(cells, info) {
      lastRow = info;
      if (cells.some(Boolean)) lines.push({ number: info.lines, cells });
      return null;
    },
  });
  async function* chunks() {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      refuseTooManyRows(lines.length - 1);
      if (start - lastRow.bytes > LIMITS.inputBytes + 2 * CHUNK_BYTES) {
        const limit = `the limit of ${LIMITS.inputBytes / MIB} MiB`;
        throw new Problem(
          413,
          `The row after line ${lastRow.lines} is past ${limit}, or leaves a quote open`,
        );
      }
      yield bytes.subarray(start, start + CHUNK_BYTES);
      await setImmediate();
    }
  }
  try {
    await pipeline(chunks, parser.resume());
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new Problem(
      400,
      `The row after line ${lastRow.lines} has a quote that is not closed or not doubled`,
    );
  }
  refuseTooManyRows(lines.length - 1);
  return lines;
}

/** The header is one known name, and so what splits the rows is in their cells, as in `auth0|1`. */
function isOneColumn([header, ...lines]: Line[], knownNames: string[]): boolean {
  const known = new Set(knownNames.map(loosely));
  const hasName = (line?: Line) => line?.cells.some((cell) => known.has(loosely(cell)));
  // A name on the second line makes the first a title.
  if (header?.cells.length !== 1 || !hasName(header) || hasName(lines[0])) return false;
  return lines.some(({ cells }) => cells.slice(1).some(Boolean));
}

async function readTable(source: string, knownNames: string[]): Promise<[delimiter: string, ...Line[]]> {
  // Excel's way to name the delimiter. Its line is left empty, so that the others keep their numbers.
  const [declaration = '', declared] = /^"?sep=(.)"?(?=[\r\n]|$)/.exec(source) ?? [];
  const text = source.slice(declaration.length);
  const delimiter = declared ?? findDelimiter(text);
  const lines = await readLines(text, delimiter);
  if (!declared && isOneColumn(lines, knownNames)) return [',', ...(await readLines(text, ','))];
  return [delimiter, ...lines];
}

export async function readCsv(source: string, inputSchema?: Json, keyColumn?: string): Promise<Rows> {
  const knownNames = [...fieldsOf(inputSchema).keys(), ...(keyColumn ? [keyColumn] : [])];
  const [delimiter, header, ...lines] = await readTable(source, knownNames);
  if (!header) return { columns: [], rows: [] };
  const columns = columnsOf(header, inputSchema);
  checkShape(header, lines, delimiter);
  return {
    ...readRows(lines, columns, delimiter),
    *otherReadings(schemas) {
      const seen = new Set([JSON.stringify(columns)]);
      for (const schema of schemas) {
        try {
          const others = columnsOf(header, schema);
          const reading = JSON.stringify(others);
          if (!seen.has(reading)) yield readRows(lines, others, delimiter);
          seen.add(reading);
        } catch (error) {
          // A schema that refuses the header started nothing from this file.
          if (!(error instanceof Problem)) throw error;
        }
      }
    },
  };
}
