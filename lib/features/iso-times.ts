type IsoTime<Value> = Value extends Date ? string : Value;

/** A row as the API gives it: each of its dates becomes ISO 8601 text. Nested values stay as they are. */
export function withIsoTimes<Row extends object>(row: Row) {
  const fields = Object.entries(row).map(([name, value]: [string, unknown]) => [
    name,
    value instanceof Date ? value.toISOString() : value,
  ]);
  return Object.fromEntries(fields) as { [Name in keyof Row]: IsoTime<Row[Name]> };
}
