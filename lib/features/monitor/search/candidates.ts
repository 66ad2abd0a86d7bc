import { firstRunIdAt } from '@/lib/core/id';
import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import { namesItsRuns } from '../queries/filter';
import { bitsOf } from './bloom-filter';
import { searchPhrases } from './search';

/** Past this share of the runs, fetching them one by one costs more than reading them all. */
const WORTH_NARROWING = 0.2;
/** Up to this many hits in the sample, narrowing is cheap whatever their share. */
const FEW_SAMPLED = 500;
const TESTED_BITS = 90;
const SAMPLED_PERCENT = 5;

/**
 * A query for the ids of the runs that the search index cannot rule out for `q`. Undefined if a sample of the index shows
 * them to be a large share of all runs, or more than `most`.
 */
export async function candidateIdsSql(
  sql: Sql,
  filter: RunFilter,
  most = Infinity,
): Promise<string | undefined> {
  if (!filter.q || namesItsRuns(filter)) return undefined;
  const phrases = searchPhrases(filter.q).map((phrase) => bitsOf(phrase).slice(-TESTED_BITS));
  if (phrases.some((bits) => bits.length === 0)) return undefined;
  const holds = phrases.map((bits) => bits.map((bit) => `get_bit(bits, ${bit}) = 1`).join(' and '));
  const mayHold = `(bits is null or ${holds.join(' or ')})`;

  const [sample] = await sql.query<{ hits: number; runs: number }>(
    `select coalesce(sum(runs) filter (where hit), 0) as hits, coalesce(sum(runs), 0) as runs from (
       select cardinality(run_ids) as runs, ${mayHold} as hit from run_sketch tablesample system (${SAMPLED_PERCENT})
       union all select 1, true from run_unsketched tablesample system (${SAMPLED_PERCENT})
     ) sample`,
  );
  if (sample!.hits > Math.max(WORTH_NARROWING * sample!.runs, FEW_SAMPLED)) return undefined;
  if (sample!.hits > (most * SAMPLED_PERCENT) / 100) return undefined;

  const { from, to } = startTimes(filter);
  return `select run_id from (
      select run_id from run_unsketched union all select unnest(run_ids) from run_sketch where ${mayHold}
    ) candidates where run_id >= '${firstRunIdAt(from)}' and run_id < '${firstRunIdAt(to)}'`;
}

/** What to select from for a filter: `run`, or a subquery with the few runs that may hold the text of `q`. */
export async function searchedRunsSql(sql: Sql, filter: RunFilter): Promise<string> {
  const candidates = await candidateIdsSql(sql, filter);
  return candidates ? `(select * from run where id = any(array(${candidates})) ${PLAN_FENCE})` : 'run';
}
