import { oddsOfWorse, oddsOfWorseSinceAnyPeriod } from './odds';
import {
  currentPeriod,
  currentVisit,
  failures,
  finished,
  refusedIn,
  started,
  total,
  type Move,
  type Period,
  type Tally,
} from './periods';
import type { DeploymentStatus, Plan } from './plan';

/** An equally good version reaches these odds in at most 1 deployment of 100. */
const SIGNIFICANT_ODDS = 100;
/** At these odds the new version is suspected of failing more, though not yet rolled back. */
const SUSPICIOUS_ODDS = 10;
/** Without `maxFailureRate`, a stage does not pass while more than this share of runs fails. */
const FAILING_RATE = 0.2;
/** Fewer failures than this are not yet called "failing". */
const FEW_FAILURES = 3;

/** A paused destination, and how many of the new version's runs wait for it. */
export interface PausedWait {
  destination: string;
  runs: number;
}

export interface Evidence {
  plan: Plan;
  periods: Period[];
  /** The live version's failure rate before the deployment. */
  usualRate: number;
  pausedWaits?: PausedWait[];
  /** An operator has paused the deployment: no stage passes, but a bad version is still rolled back. */
  isPaused?: boolean;
}

const STATUS_BY_FINDING = {
  gathering: 'RUNNING',
  awaiting_runs: 'RUNNING',
  passed: 'RUNNING',
  too_few_runs: 'HELD',
  destination_paused: 'HELD',
  refuses_inputs: 'HELD',
  inconclusive: 'HELD',
  both_failing: 'HELD',
  rechecking: 'HELD',
  promoted: 'PROMOTED',
  worse: 'ROLLED_BACK',
  over_limit: 'ROLLED_BACK',
  fails_at_full_traffic: 'ROLLED_BACK',
} as const satisfies Record<string, DeploymentStatus>;
export type Finding = keyof typeof STATUS_BY_FINDING;

export interface Verdict {
  status: DeploymentStatus;
  finding: Finding;
  /** The periods that the finding rests on. */
  basis: Period[];
  move?: Move;
}

const verdict = (finding: Finding, basis: Period[], move?: Move): Verdict => ({
  status: STATUS_BY_FINDING[finding],
  finding,
  basis,
  move,
});

/** The rate is of all runs started, not only finished ones, since failures often end sooner than successes. */
const isFailing = (tally: Tally, plan: Plan) =>
  failures(tally) > (plan.maxFailureRate ?? FAILING_RATE) * started(tally);

const isPlainlyFailing = (tally: Tally, plan: Plan) =>
  failures(tally) >= FEW_FAILURES && isFailing(tally, plan);

/** Being over the limit is not enough without some odds too, since in an outage either version may get there first. */
function breaksLimitAlone({ plan, usualRate }: Evidence, visit: Period[]): boolean {
  if (plan.maxFailureRate === null) return false;
  const live = total(visit, 'live');
  const candidate = total(visit, 'candidate');
  return (
    failures(candidate) > plan.maxFailureRate * Math.max(started(candidate), plan.minRunsPerStage) &&
    !isFailing(live, plan) &&
    oddsOfWorse({ live, candidate }, usualRate) >= SUSPICIOUS_ODDS
  );
}

/**
 * At 100% the live version gets no runs, so an outage and a fault look alike. A rise in failures goes back one
 * stage, where they can be told apart. A second rise, after passing that stage again, is put down to the version.
 */
function judgeFullTraffic({ plan, periods }: Evidence, visit: Period[]): Verdict | undefined {
  const before = periods.slice(0, -visit.length);
  const candidate = total(visit, 'candidate');
  const rose = oddsOfWorse({ live: currentPeriod(before).candidate, candidate }, 0) >= 2 * SUSPICIOUS_ODDS;
  const sampleFails = visit.some((period) => period.state === 'closed' && isFailing(period.candidate, plan));
  if (!rose && !sampleFails) return undefined;
  const wasHere = before.some((period) => period.stage === currentPeriod(visit).stage);
  return rose && wasHere
    ? verdict('fails_at_full_traffic', visit)
    : verdict('rechecking', visit, 'step_back');
}

/** What to say while the stage is neither passed nor lost. */
function waiting(evidence: Evidence, visit: Period[], otherwise: Finding, move?: Move): Verdict {
  const { plan, periods, pausedWaits } = evidence;
  const { stage } = currentPeriod(visit);
  if (isPlainlyFailing(total(visit, 'candidate'), plan)) {
    return verdict(isFailing(total(visit, 'live'), plan) ? 'both_failing' : 'inconclusive', visit, move);
  }
  if (refusedIn(visit) > 0) return verdict('refuses_inputs', visit, move);
  if (pausedWaits?.length) return verdict('destination_paused', visit, move);
  const before = periods.at(-visit.length - 1);
  if (before?.state !== 'rejected') return verdict(otherwise, visit, move);
  if (before.stage > stage) return verdict('rechecking', [before], move);
  return verdict(doubtAbout(before, plan), [before], move);
}

function doubtAbout(period: Period, plan: Plan): Finding {
  if (isFailing(period.candidate, plan) && isFailing(period.live, plan)) return 'both_failing';
  return period.refused ? 'refuses_inputs' : 'inconclusive';
}

function judgeSample(evidence: Evidence, sample: Period, visit: Period[]): Verdict {
  const { plan, periods, usualRate } = evidence;
  if (sample.candidate.running > 0) return waiting(evidence, visit, 'awaiting_runs');

  const isSecondLook = periods.at(-3)?.state === 'rejected';
  if (
    // Once the version is live, there is no other to take the inputs that it refuses.
    refusedIn(visit) > 0 ||
    finished(sample.candidate) < plan.minRunsPerStage ||
    isFailing(sample.candidate, plan) ||
    isPlainlyFailing(currentPeriod(visit).candidate, plan) ||
    (!isSecondLook && oddsOfWorse(sample, usualRate) >= SUSPICIOUS_ODDS)
  ) {
    return refusedIn(visit) > 0
      ? verdict('refuses_inputs', visit, 'reject')
      : verdict(doubtAbout(sample, plan), [sample], 'reject');
  }
  const isLast = sample.stage === plan.stages.length - 1;
  return isLast ? verdict('promoted', periods) : verdict('passed', [sample], 'advance');
}

export function judge(evidence: Evidence, now: number): Verdict {
  const { plan, periods, usualRate } = evidence;
  const current = currentPeriod(periods);
  const visit = currentVisit(periods);

  if (oddsOfWorseSinceAnyPeriod(periods, usualRate) >= SIGNIFICANT_ODDS) {
    // Runs at 100% have no counterpart, so they would only blur the comparison that is reported.
    const compared = periods.filter((period) => plan.stages[period.stage] !== 100);
    return verdict('worse', oddsOfWorse(current, usualRate) >= SIGNIFICANT_ODDS ? [current] : compared);
  }
  if (plan.stages[current.stage] === 100) {
    const alarm = judgeFullTraffic(evidence, visit);
    if (alarm) return alarm;
  } else {
    const atThisStage = periods.filter((period) => period.stage === current.stage);
    if (breaksLimitAlone(evidence, atThisStage)) return verdict('over_limit', atThisStage);
  }

  if (evidence.isPaused) return waiting(evidence, visit, 'gathering');
  if (visit[0].state === 'closed') return judgeSample(evidence, visit[0], visit);
  if (now - current.from < plan.minStageSeconds * 1000) return waiting(evidence, visit, 'gathering');
  return started(current.candidate) < plan.minRunsPerStage
    ? waiting(evidence, visit, 'too_few_runs')
    : waiting(evidence, visit, 'awaiting_runs', 'close');
}
