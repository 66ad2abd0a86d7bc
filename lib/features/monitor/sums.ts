import type { Facet } from '@/lib/contracts/monitor';

/** The sum of `runs` for each value of a column, largest first. */
export function sumBy<Column extends string>(
  rows: (Record<Column, string | number | null> & { runs: number })[],
  column: Column,
): Facet {
  const sums = new Map<string, number>();
  for (const row of rows) {
    if (row[column] === null) continue;
    const value = String(row[column]);
    sums.set(value, (sums.get(value) ?? 0) + row.runs);
  }
  return [...sums]
    .map(([value, count]) => ({ value, count }))
    .sort((a, b) => b.count - a.count || (a.value < b.value ? -1 : 1));
}

/** Has every key, with 0 for those that `sums` lacks. */
export function totals<Key extends string>(keys: readonly Key[], sums: Facet): Record<Key, number> {
  const entries = keys.map((key) => [key, sums.find(({ value }) => value === key)?.count ?? 0]);
  return Object.fromEntries(entries) as Record<Key, number>;
}
