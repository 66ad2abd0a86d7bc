import { isNumeric, parseNumber, simplest, type Numeric } from '@/lib/core/decimal';
import { isJsonObject, parseUserJson, type Json, type JsonObject } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';

/** All that a schema decides about how a cell is read. */
export interface CellType {
  kind: 'free text' | 'text' | 'date' | 'date-time' | 'number' | 'integer' | 'boolean' | 'json';
  nullable: boolean;
  /** The only texts that it takes, if an `enum` lists them. */
  choices?: string[];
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

/** From twelve digits on, a spreadsheet writes a number as 1.23457E+11, and the other digits are lost. */
const ROUNDED = /^-?\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)$/;
/** `#N/A`, `#REF!`, `#NAME?` and their translations, and the `#####` of a column that is too narrow. */
const FORMULA_ERROR = /^#(N\/A|N\/D|N\/B|NV|#{3,}|[¡¿]?[A-Z][A-Z/0_]{2,15}[!?])$/;

function refuse(cell: string, reason: string): never {
  throw new Problem(400, `"${cell.slice(0, 40)}" ${reason}`);
}

function readNumber(cell: string, plain: string | undefined): Numeric {
  if (plain === undefined)
    refuse(cell, 'is not a plain number; write it as 1234.5, without unit or currency');
  return parseNumber(plain);
}

function readBoolean(cell: string): boolean {
  if (!/^(true|false|yes|no|1|0)$/i.test(cell)) refuse(cell, 'is not true or false');
  return /^[ty1]/i.test(cell);
}

function readDate(cell: string, plain: string | undefined, fault: string): string {
  if (plain !== undefined) return plain;
  // A date as a serial number is ambiguous: some workbooks count days from 1900, and some from 1904.
  const isSerial = /^\d{5}([.,]\d+)?$/.test(cell);
  refuse(
    cell,
    isSerial ? "may be a spreadsheet's serial number for a day; format the column as dates" : fault,
  );
}

const folded = (text: string) => text.trim().normalize('NFKC').toLowerCase();

/** `eur` is the choice `EUR`. A cell that fits several choices, or none, is left for the schema to judge. */
function readChoice(cell: string, choices: string[]): string {
  if (choices.includes(cell)) return cell;
  const wanted = folded(cell);
  const [match, rival] = choices.filter((choice) => folded(choice) === wanted);
  return match !== undefined && rival === undefined ? match : cell;
}

function choicesOf(schemas: JsonObject[]): string[] | undefined {
  const takesOtherText = (schema: JsonObject) =>
    !schema.enum && (schema.pattern ?? typesOf(schema).includes('string'));
  if (schemas.some(takesOtherText)) return undefined;
  const values = schemas.flatMap((schema) => (Array.isArray(schema.enum) ? schema.enum : []));
  return [...new Set(values.filter((value) => typeof value === 'string'))];
}

/** A cell stays text unless its field's schema rules text out. */
export function cellType(schemas: JsonObject[]): CellType {
  const types = new Set(schemas.flatMap(typesOf));
  const nullable = types.has('null');
  if (!types.size || types.has('string')) {
    for (const kind of ['date', 'date-time'] as const) {
      if (schemas.some(({ format }) => format === kind)) return { kind, nullable };
    }
    const isFree = !schemas.some((schema) => schema.format ?? schema.pattern ?? schema.enum);
    return isFree ? { kind: 'free text', nullable } : { kind: 'text', nullable, choices: choicesOf(schemas) };
  }
  if (types.has('integer') && !schemas.some(({ type }) => [type].flat().includes('number'))) {
    return { kind: 'integer', nullable };
  }
  if (types.has('number')) return { kind: 'number', nullable };
  return { kind: types.has('boolean') ? 'boolean' : 'json', nullable };
}

/**
 * Undefined leaves the field out. Throws a Problem for a cell that is not of its column's type. `respell` gives a
 * number or a date in its plain form.
 */
export function readCell(
  cell: string,
  { kind, nullable, choices }: CellType,
  respell: (cell: string) => string | undefined,
): Json | undefined {
  const trimmed = cell.trim();
  if (!trimmed) return nullable ? null : kind === 'free text' ? cell : undefined;
  if (FORMULA_ERROR.test(trimmed)) refuse(trimmed, "is a spreadsheet's error, and not a value");
  if (ROUNDED.test(trimmed)) {
    refuse(trimmed, 'was rounded by a spreadsheet; format the column as text, and fetch its digits again');
  }
  switch (kind) {
    case 'free text':
    case 'text':
      return choices ? readChoice(cell, choices) : cell;
    case 'date':
      return readDate(
        trimmed,
        respell(trimmed),
        'is not a date with a four-digit year; write it as 2027-01-31',
      );
    case 'date-time':
      return readDate(trimmed, respell(trimmed), 'is not a date and time; write it as 2027-01-31T09:30:00Z');
    case 'number':
      return readNumber(trimmed, respell(trimmed));
    case 'integer':
      // A spreadsheet shows 1999 as 1999.00, which a service that wants an integer would refuse.
      return simplest(readNumber(trimmed, respell(trimmed)));
    case 'boolean':
      return readBoolean(trimmed);
    case 'json':
      return parseUserJson(trimmed);
  }
}
