import { setKey, type Json, type JsonObject } from '@/lib/core/json';
import { Problem, type Issue } from '@/lib/core/problem';
import { cellType, fieldsOf, readCell, type CellType } from './cell-types';
import { HEADER_RULE, type Line } from './csv-shape';
import type { Row, Rows } from './rows';

interface Column extends CellType {
  name: string;
}

export const loosely = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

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

export function columnsOf(header: Line, inputSchema: Json | undefined): Column[] {
  const fields = fieldsOf(inputSchema);
  return nameColumns(header, [...fields.keys()]).map((name) => ({
    name,
    ...cellType(fields.get(name) ?? []),
  }));
}

export function readRows(lines: Line[], columns: Column[], delimiter: string): Rows {
  const rows = lines.map(({ number, cells }): Row => {
    const input: JsonObject = {};
    const issues: Issue[] = [];
    columns.forEach((column, index) => {
      try {
        const value = column.name ? readCell(cells[index] ?? '', column, delimiter) : undefined;
        if (value !== undefined) setKey(input, column.name, value);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        issues.push({ path: column.name, message: error.message });
      }
    });
    return { place: `line ${number}`, input, issues };
  });
  return { columns: columns.map(({ name }) => name).filter(Boolean), rows };
}
