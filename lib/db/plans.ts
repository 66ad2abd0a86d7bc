// Hints for PostgreSQL's planner. None of them changes a result, and each keeps a statement on the index meant for it.
// They are needed because our tables swing between empty and huge faster than their statistics follow: an outage fails
// 100,000 runs in a minute. A plan that suited the last statistics may then read a whole table for each row.

/**
 * Ends a subquery that must be planned on its own. The planner cannot merge a subquery that has an `offset` into the
 * query around it, or push that query's conditions into it. So:
 * - in `lateral (…)` or `exists (…)`, it stays one index lookup for each outer row, and never becomes a join;
 * - in `from (…)`, its own conditions choose the index, and the outer conditions and order apply to what it finds;
 * - a costly expression in its select list is computed once, however often the outer query names it.
 */
export const PLAN_FENCE = 'offset 0';

/**
 * The value of a text column, written so that no index matches it. Use it when the condition would let the planner
 * choose a worse index than the one meant, such as a partial index on a state that many rows have just entered.
 */
export const unindexed = (column: string) => `(${column} || '')`;

/**
 * A join condition that can only be a lookup in `key`'s index. With a plain `=`, a plan made while the table was empty
 * walks the whole index for each statement, and stays cached as the table fills.
 */
export const probe = (key: string, ...values: string[]) => `${key} = any(array[${values.join(', ')}])`;

/**
 * True if there are such rows, and otherwise null. A plain `exists` scans the table when the statistics promise an early
 * match. Asking for the first row in `indexOrder` makes the planner read the partial index that has this order.
 */
export const existsByIndex = (rows: string, indexOrder: string) =>
  `(select true from ${rows} order by ${indexOrder} limit 1)`;

/**
 * Turns off compilation to machine code until the transaction ends. The planner overrates the cost of recursive queries
 * and of lookups behind a fence, and compiling them then takes longer than running them.
 */
export const NO_JIT = 'set local jit = off';

/** Like `NO_JIT`, and also rules out reading a whole table wherever an index can answer. */
export const NO_TABLE_SCANS = `set local enable_seqscan = off; ${NO_JIT}`;

/** Settings for a routine that plans each statement once for a connection, whatever its arguments. */
const CACHED_PLANS = { plan_cache_mode: 'force_generic_plan', jit: 'off' };

/** Settings for a routine whose cached plans must suit an empty table and a huge one: index lookups in nested loops. */
export const INDEX_PLANS_ONLY = {
  ...CACHED_PLANS,
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
};

/** Settings for a routine that uses `existsByIndex`: with sorting ruled out, only the index can give the order. */
export const INDEX_ORDER_ONLY = { ...CACHED_PLANS, enable_sort: 'off' };
