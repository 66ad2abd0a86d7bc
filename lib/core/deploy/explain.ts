import { formatCount, plural } from '../words';
import { failures, finished, refusedIn, started, total, type Period, type Tally } from './periods';
import type { Plan } from './plan';
import type { PausedWait, Verdict } from './verdict';

export const formatRate = new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 1 })
  .format;

function record(version: string, tally: Tally): string {
  if (finished(tally) === 0) return `${version} has no finished run`;
  const notes = [formatRate(failures(tally) / finished(tally))];
  if (tally.overdue > 0) notes.push(`counting ${formatCount(tally.overdue)} long overdue`);
  return `${version} failed ${formatCount(failures(tally))} of ${formatCount(finished(tally))} (${notes.join(', ')})`;
}

/** With `minRunsPerStage: 0` a stage can pass on its time alone, which says nothing about the version. */
function describeUnchecked(periods: Period[], next: string): string | undefined {
  const stages = [...new Set(periods.map(({ stage }) => stage))];
  const unchecked = stages.filter(
    (stage) => !periods.some((period) => period.stage === stage && finished(period.candidate) > 0),
  );
  if (unchecked.length === 0) return undefined;
  if (unchecked.length === stages.length)
    return `Nothing was checked, since the time ran out before ${next} had a run`;
  return `${unchecked.length} of ${stages.length} stages ended on time alone, with no run of ${next}`;
}

interface Subject {
  plan: Plan;
  version: number;
  previousVersion: number;
  pausedWaits?: PausedWait[];
}

/** A verdict in plain words. */
export function explain(
  { finding, basis }: Pick<Verdict, 'finding' | 'basis'>,
  { plan, version, previousVersion, pausedWaits = [] }: Subject,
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
      return `${describeUnchecked(basis, next) ?? 'The last stage passed'}: ${both}.`;
    case 'promoted':
      return `${describeUnchecked(basis, next) ?? 'Every stage passed'}: ${both}.`;
    case 'destination_paused': {
      const waits = pausedWaits.map(({ destination, runs }) => `${destination} (${plural(runs, 'run')})`);
      return `${next} is waiting for a paused destination: ${waits.join(', ')}. That time does not count against it.`;
    }
    case 'refuses_inputs': {
      const refused = refusedIn(basis);
      return `The inputSchema of ${next} refused ${formatCount(refused)} of the ${plural(refused + started(tally), 'input')} meant for it, so ${live} took them. Once ${next} is live, such runs cannot start.`;
    }
    case 'too_few_runs':
      return `Too little evidence: ${progress}.`;
    case 'inconclusive':
      return `Too little evidence to pass this stage or to roll back: ${both}. Waiting for more runs.`;
    case 'both_failing':
      return `Both versions are failing, so the cause is probably not the release: ${both}.`;
    case 'rechecking':
      return `With all the traffic, ${own}. ${live} has its share back, to tell a bad release from an outage.`;
    case 'worse':
      return `${next} fails significantly more than ${live}. Over the same period, ${both}.`;
    case 'over_limit':
      return `${next} is over the failure limit of ${formatRate(plan.maxFailureRate ?? 0)} and ${live} is not: ${both}.`;
    case 'fails_at_full_traffic':
      return `${next} began to fail both times that it took all the traffic. This time, ${own}.`;
  }
}
