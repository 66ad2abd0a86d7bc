type Column<Row> = (rows: readonly Row[]) => unknown;

/** One array parameter of a set-based statement. All-null is sent as null, which `unnest` pads out. */
export function column<Row>(pick: (row: Row) => unknown): Column<Row> {
  return (rows) => {
    const values = rows.map((row) => pick(row) ?? null);
    return values.some((value) => value !== null) ? values : null;
  };
}

/**
 * A column of JSON texts, one to a line; an empty line is null. JSON holds no raw line break, so this needs
 * none of the escaping of an array literal, which costs more than the insert.
 */
export function jsonColumn<Row>(pick: (row: Row) => string | undefined): Column<Row> {
  return (rows) => {
    const lines = rows.map((row) => pick(row) ?? '');
    return lines.some(Boolean) ? lines.join('\n') : null;
  };
}

/** Turns rows into one parameter for each column. Most of a small commit's tables are empty, and cost nothing. */
export function table<Row>(...columns: Column<Row>[]): (rows: readonly Row[]) => unknown[] {
  const empty = columns.map(() => null);
  return (rows) => (rows.length === 0 ? empty : columns.map((each) => each(rows)));
}

export const jsonLines = (parameter: string) => `string_to_array(${parameter}, E'\\n', '')`;

/** These tables swing between empty and huge faster than statistics follow; a cached plan must suit both. */
export const INDEX_PLANS_ONLY = {
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  jit: 'off',
};

/**
 * A join that can only be a probe of `key`'s index. With a plain `=`, a plan made while the table was empty
 * walks the whole index for each statement, and stays cached as the table fills.
 */
export const probe = (key: string, ...values: string[]) => `${key} = any(array[${values.join(', ')}])`;
