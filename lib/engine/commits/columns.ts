/** One parameter of a set-based statement. With no value in any row it is null, which `unnest` pads out. */
interface Column<Row> {
  type: string;
  encode(rows: readonly Row[]): unknown;
}

type Picker<Row, Value> = (row: Row) => Value | undefined;

function column<Row, Value>(
  type: string,
  pick: Picker<Row, Value>,
  encode: (values: (Value | undefined)[]) => unknown,
): Column<Row> {
  return {
    type,
    encode(rows) {
      const values = rows.map(pick);
      return values.some((value) => value !== undefined) ? encode(values) : null;
    },
  };
}

/** Ids and numbers need none of the escaping that the driver would give each one. */
export const plain = <Row>(type: 'uuid' | 'int' | 'bigint' | 'float8', pick: Picker<Row, string | number>) =>
  column(`${type}[]`, pick, (values) => `{${values.map((value) => value ?? 'null').join()}}`);

export const texts = <Row>(pick: Picker<Row, string>) => column('text[]', pick, (values) => values);

/**
 * JSON texts, one to a line; an empty line is null. JSON holds no raw line break, so this needs none of the
 * escaping of an array literal, which costs more than the insert. SQL reads it with `jsonLines`.
 */
export const jsonTexts = <Row>(pick: Picker<Row, string>) =>
  column('text', pick, (lines) => lines.join('\n'));

export const jsonLines = (parameter: string) => `string_to_array(${parameter}, E'\\n', '')`;

/** Rows that go to a routine as one parameter for each column. */
export interface Table<Row> {
  args: string;
  values(rows: readonly Row[]): unknown[];
}

export function table<Row>(named: Record<string, Column<Row>>): Table<Row> {
  const columns = Object.values(named);
  const empty = columns.map(() => null);
  return {
    args: Object.entries(named)
      .map(([name, { type }]) => `${name} ${type}`)
      .join(', '),
    values: (rows) => (rows.length === 0 ? empty : columns.map(({ encode }) => encode(rows))),
  };
}
