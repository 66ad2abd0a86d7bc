export interface PageQuery {
  limit: number;
  cursor?: string;
}

/** A page from rows that were read with a limit one larger, which shows whether more follow. */
export function pageOf<Item>(rows: Item[], limit: number, cursorOf: (last: Item) => string) {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), nextCursor: last === undefined ? null : cursorOf(last) };
}
