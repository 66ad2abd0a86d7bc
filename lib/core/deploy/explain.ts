import { formatCount } from '../words';
import { failures, finished, total, type Tally } from './periods';
import type { Plan } from './plan';
import type { Verdict } from './verdict';

export const formatRate = new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 1 })
  .format;

function record(version: string, tally: Tally): string {
  if (finished(tally) === 0) return `${version} has no finished run`;
  const notes = [formatRate(failures(tally) / finished(tally))];
  if (tally.overdue > 0) notes.push(`counting ${formatCount(tally.overdue)} long overdue`);
  return `${version} failed ${formatCount(failures(tally))} of ${formatCount(finished(tally))} (${notes.join(', ')})`;
}

/** A verdict in plain words. */
export function explain(
  { finding, basis }: Pick<Verdict, 'finding' | 'basis'>,
  { plan, version, previousVersion }: { plan: Plan; version: number; previousVersion: number },
): string {
  const [next, live] = [`v${version}`, `v${previousVersion}`];
  const tally = total(basis, 'candidate');
  const own = record(next, tally);
  const both = `${own}, and ${record(live, total(basis, 'live'))}`;
  const progress = `${next} has finished ${formatCount(finished(tally))} of the ${formatCount(plan.minRunsPerStage)} runs that this stage needs`;

  switch (finding) {
    case 'gathering':
      return finished(tally) < plan.minRunsPerStage
        ? `${progress}.`
        : `${next} has enough runs, and the stage lasts at least ${formatCount(plan.minStageSeconds)} s.`;
    case 'awaiting_runs':
      return `${next} has started enough runs for this stage. Waiting to see how they end.`;
    case 'passed':
      return `The last stage passed: ${both}.`;
    case 'too_few_runs':
      return `Too little evidence: ${progress}.`;
    case 'inconclusive':
      return `Too little evidence to pass this stage or to roll back: ${both}. Waiting for more runs.`;
    case 'both_failing':
      return `Both versions are failing, so the cause is probably not the release: ${both}.`;
    case 'rechecking':
      return `With all the traffic, ${own}. ${live} has its share back, to tell a bad release from an outage.`;
    case 'promoted':
      return `Every stage passed: ${both}.`;
    case 'worse':
      return `${next} fails significantly more than ${live}. Over the same period, ${both}.`;
    case 'over_limit':
      return `${next} is over the failure limit of ${formatRate(plan.maxFailureRate ?? 0)} and ${live} is not: ${both}.`;
    case 'fails_at_full_traffic':
      return `${next} began to fail both times that it took all the traffic. This time, ${own}.`;
  }
}
