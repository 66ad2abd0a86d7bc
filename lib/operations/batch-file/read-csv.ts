import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { CsvError, parse, type Options } from 'csv-parse';
import { parse as parseSync } from 'csv-parse/sync';
import { setKey, type Json, type JsonObject } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import { Problem, type Issue } from '@/lib/core/problem';
import { cellReader, fieldsOf } from './cell-types';
import { refuseTooManyRows, type Row, type Rows } from './rows';

const DELIMITERS = [',', ';', '\t', '|'];
const CHUNK_BYTES = 64 * 1024;
const DIALECT: Options = { trim: true, relax_column_count: true, relax_quotes: true, skip_empty_lines: true };
const TOTAL_LABEL = /^((grand |sub-? ?)?total(s|e|es|t)?|totaal|sum|summe|gesamt):?$/i;
const HEADER_RULE = 'The first line must name the columns, with no title or note above it';

interface Line {
  number: number;
  cells: string[];
}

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

const loosely = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

/** `Customer ID` is the schema's `customerId`. A column without a name is ''. */
function nameColumns({ number, cells }: Line, fields: string[]): string[] {
  const seen = new Set<string>();
  return cells.map((cell) => {
    const written = cell.trim().normalize();
    const [match, rival] = fields.filter((field) => loosely(field) === loosely(written));
    const name = match === undefined || rival !== undefined ? written : match;
    if (/^[+-]?\d+[.,]?\d*$/.test(name) && match === undefined) {
      throw new Problem(400, `Line ${number} looks like data, because of "${name}". ${HEADER_RULE}`);
    }
    if (name && seen.has(name)) throw new Problem(400, `Line ${number} names the column "${name}" twice`);
    seen.add(name);
    return name;
  });
}

function refuseMisshapen({ number, cells }: Line, header: Line, names: string[], delimiter: string): void {
  const stray = cells.findIndex((cell, index) => cell && !names[index]);
  const width = names.findLastIndex(Boolean) + 1;
  if (stray >= 0) {
    const fault = `Line ${number} has a value in column ${stray + 1}, which line ${header.number} does not name`;
    throw new Problem(
      400,
      `${fault}. ${HEADER_RULE}, and a cell that holds "${delimiter}" must be in quotes`,
    );
  }
  if (cells.length < width) {
    throw new Problem(
      400,
      `Line ${number} has ${cells.length} of the ${width} cells that line ${header.number} names`,
    );
  }
  if (header.cells.every((cell, index) => cell === (cells[index] ?? ''))) {
    throw new Problem(400, `Line ${number} repeats the names of the columns; remove it`);
  }
}

const hasDigit = (cell = '') => /\d/.test(cell);

/** A report's totals and units are not data, and a run for the totals would pay everything a second time. */
function refuseReportRows(lines: Line[]): void {
  const total = lines.find(({ cells }) => {
    const [label = '', ...figures] = cells.filter(Boolean);
    return TOTAL_LABEL.test(label) && figures.length > 0 && figures.every(hasDigit);
  });
  if (total) throw new Problem(400, `Line ${total.number} looks like a row of totals; remove it`);
  const [first, second] = lines;
  const isUnit = (cell: string, index: number) =>
    !hasDigit(cell) && /^-?[\d.,]+$/.test(second?.cells[index] ?? '');
  if (first?.cells.includes('') && first.cells.every((cell, index) => !cell || isUnit(cell, index))) {
    throw new Problem(400, `Line ${first.number} looks like a row of units; remove it`);
  }
}

export async function readCsv(source: string, inputSchema: Json | undefined): Promise<Rows> {
  // Excel's way to name the delimiter. Its line is left empty, so that the others keep their numbers.
  const declared = /^"?sep=(.)"?$/m.exec(source.slice(0, 8));
  const text = declared?.index === 0 ? source.slice(declared[0].length) : source;
  const delimiter = (text !== source && declared?.[1]) || findDelimiter(text);
  const [header, ...lines] = await readLines(text, delimiter);
  if (!header) return { columns: [], rows: [] };

  refuseReportRows(lines);
  const fields = fieldsOf(inputSchema);
  const names = nameColumns(header, [...fields.keys()]);
  const readers = names.map((name) => cellReader(fields.get(name) ?? [], delimiter));
  const rows = lines.map((line): Row => {
    refuseMisshapen(line, header, names, delimiter);
    const input: JsonObject = {};
    const issues: Issue[] = [];
    names.forEach((name, index) => {
      try {
        const value = name ? readers[index]?.(line.cells[index] ?? '') : undefined;
        if (value !== undefined) setKey(input, name, value);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        issues.push({ path: name, message: error.message });
      }
    });
    return { place: `line ${line.number}`, input, issues };
  });
  return { columns: names.filter(Boolean), rows };
}
