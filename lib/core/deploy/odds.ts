import { failures, started, type Period, type Side, type Tally } from './periods';

/*
 * Runs are routed at random. So if two versions are equally good, each failure is a coin toss that lands on the
 * new version with its share of the runs, whatever outages come and go. The odds here are the likelihood ratio
 * of "the new version fails more" to that. Under equality it is a martingale, so by Ville's inequality it ever
 * reaches N with probability at most 1/N, however often it is looked at. A p-value gives no such promise.
 */

/** How many times as often a worse version might fail. Each is taken as equally likely. */
const RISK_RATIOS = [1.5, 3, 8, 25, 100];

type Comparison = Record<Side, Tally>;

/** The failures expected of the live version's unfinished runs, so that a version that only fails sooner is not blamed. */
function failuresToCome(live: Tally, usualRate: number): number {
  return Math.min(live.running, Math.max(0, started(live) * usualRate - failures(live)));
}

function logOdds({ live, candidate }: Comparison, ratio: number, usualRate: number): number {
  const all = failures(candidate) + failures(live) + failuresToCome(live, usualRate);
  if (all === 0) return 0;
  const share = started(candidate) / (started(candidate) + started(live));
  return failures(candidate) * Math.log(ratio) - all * Math.log(1 + share * (ratio - 1));
}

const overRatios = (odds: (ratio: number) => number) =>
  RISK_RATIOS.reduce((sum, ratio) => sum + odds(ratio), 0) / RISK_RATIOS.length;

export function oddsOfWorse(comparison: Comparison, usualRate: number): number {
  return overRatios((ratio) => Math.exp(logOdds(comparison, ratio, usualRate)));
}

/** The fault may begin in any period, so one that needs load is not hidden by the good stages before it. */
export function oddsOfWorseSinceAnyPeriod(periods: Period[], usualRate: number): number {
  return overRatios((ratio) => {
    let sinceThen = 0;
    return periods.reduceRight((odds, period) => {
      sinceThen += logOdds(period, ratio, usualRate);
      // These weights, 1/2, 1/6, 1/12 and so on, add up to 1.
      return odds + Math.exp(sinceThen) / ((period.number + 1) * (period.number + 2));
    }, 0);
  });
}
