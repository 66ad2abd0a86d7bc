import { isNumeric, parseNumber, simplest, type Numeric } from '@/lib/core/decimal';
import { isJsonObject, parseUserJson, type Json, type JsonObject } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';

/** All that a schema decides about how a cell is read. */
export interface CellType {
  kind: 'free text' | 'text' | 'number' | 'integer' | 'boolean' | 'json';
  nullable: boolean;
}

/** A schema and those that it is made of, through `$ref`, `allOf`, `anyOf` and `oneOf`. */
function partsOf(
  schema: Json | undefined,
  root: Json | undefined,
  parts = new Set<JsonObject>(),
): JsonObject[] {
  if (isJsonObject(schema) && !parts.has(schema)) {
    parts.add(schema);
    const pointer = typeof schema.$ref === 'string' ? schema.$ref.split('/').slice(1) : undefined;
    const target = pointer?.reduce((node, key) => (isJsonObject(node) ? node[key] : undefined), root);
    for (const part of [target, schema.allOf, schema.anyOf, schema.oneOf].flat()) partsOf(part, root, parts);
  }
  return [...parts];
}

/** The schemas of each top-level field of an input. */
export function fieldsOf(inputSchema: Json | undefined): Map<string, JsonObject[]> {
  const fields = new Map<string, JsonObject[]>();
  for (const { properties } of partsOf(inputSchema, inputSchema)) {
    for (const [name, schema] of Object.entries(isJsonObject(properties) ? properties : {})) {
      fields.set(name, [...(fields.get(name) ?? []), ...partsOf(schema, inputSchema)]);
    }
  }
  return fields;
}

function typesOf({ type, enum: values, const: value }: JsonObject): Json[] {
  if (type !== undefined) return [type].flat();
  const examples = Array.isArray(values) ? values : value === undefined ? [] : [value];
  return examples.map((example) =>
    example === null ? 'null' : isNumeric(example) ? 'number' : typeof example,
  );
}

/** From twelve digits on, Excel saves a number as 1.23457E+11. */
const ROUNDED_BY_SPREADSHEETS = 1e11;

function refuse(cell: string, reason: string): never {
  throw new Problem(400, `"${cell.slice(0, 40)}" ${reason}`);
}

/** Spreadsheets that write a decimal comma separate cells with semicolons, and group thousands with a point. */
function readNumber(cell: string, delimiter: string): Numeric {
  const numeral = cell.replace(/^\u2212/, '-');
  if (
    /^[+-]?[1-9]\d{0,2},\d{3}$/.test(numeral) ||
    (delimiter === ';' && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(numeral))
  ) {
    refuse(cell, 'could be thousands or a fraction; write thousands as 1234, and a fraction as 1.2340');
  }
  const plain = numeral.replace(',', '.');
  if (!/^[+-]?(\d+(\.\d+)?|\.\d+)(e[+-]?\d{1,2})?$/i.test(plain) || plain.length > 1000) {
    refuse(cell, 'is not a plain number; write it as 1234.5, without grouping, unit or currency');
  }
  if (/e/i.test(plain) && Math.abs(Number(plain)) >= ROUNDED_BY_SPREADSHEETS) {
    refuse(cell, 'may have been rounded by a spreadsheet; write all of its digits');
  }
  return parseNumber(plain);
}

function readBoolean(cell: string): boolean {
  if (!/^(true|false|yes|no|1|0)$/i.test(cell)) refuse(cell, 'is not true or false');
  return /^[ty1]/i.test(cell);
}

/** A cell stays text unless its field's schema rules text out. */
export function cellType(schemas: JsonObject[]): CellType {
  const types = new Set(schemas.flatMap(typesOf));
  const nullable = types.has('null');
  if (!types.size || types.has('string')) {
    const isFree = !schemas.some((schema) => schema.format ?? schema.pattern ?? schema.enum);
    return { kind: isFree ? 'free text' : 'text', nullable };
  }
  if (types.has('integer') && !schemas.some(({ type }) => [type].flat().includes('number'))) {
    return { kind: 'integer', nullable };
  }
  if (types.has('number')) return { kind: 'number', nullable };
  return { kind: types.has('boolean') ? 'boolean' : 'json', nullable };
}

/** Undefined leaves the field out. Throws a Problem for a cell that is not of its column's type. */
export function readCell(cell: string, { kind, nullable }: CellType, delimiter: string): Json | undefined {
  const trimmed = cell.trim();
  if (!trimmed && nullable) return null;
  if (kind === 'free text') return cell;
  if (!trimmed) return undefined;
  if (kind === 'text') return cell;
  if (kind === 'number') return readNumber(trimmed, delimiter);
  // A spreadsheet shows 1999 as 1999.00, which a service that wants an integer would refuse.
  if (kind === 'integer') return simplest(readNumber(trimmed, delimiter));
  return kind === 'boolean' ? readBoolean(trimmed) : parseUserJson(trimmed);
}
