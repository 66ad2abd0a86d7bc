import {
  applyMove,
  currentPeriod,
  finished,
  openPeriod,
  total,
  type Period,
  type Side,
} from '@/lib/core/deploy/periods';
import { DEFAULT_PLAN, isActive, LOOK_EVERY_MS, type Plan } from '@/lib/core/deploy/plan';
import { judge, type Verdict } from '@/lib/core/deploy/verdict';
import { seededRandom } from './random';

export interface SimulatedVersion {
  failureRate: number | ((at: { seconds: number; percent: number }) => number);
  succeedsInMs?: number;
  failsInMs?: number;
}

export interface DeployScenario extends Record<Side, SimulatedVersion> {
  runsPerSecond: number;
  plan?: Partial<Plan>;
  /** The live version's failure rate before the deployment. */
  usualRate?: number;
  stopAfterSeconds?: number;
}

interface PendingRun {
  startedAt: number;
  endsAt: number;
  side: Side;
  outcome: 'succeeded' | 'failed';
}

function settle(periods: Period[], pending: PendingRun[], now: number): PendingRun[] {
  return pending.filter((run) => {
    const tally = run.endsAt <= now && periods.findLast((period) => period.from <= run.startedAt)?.[run.side];
    if (!tally) return true;
    tally.running--;
    tally[run.outcome]++;
    return false;
  });
}

/** One deployment under Poisson traffic, routed at random and looked at as often as the engine looks. */
export function simulateDeployment(scenario: DeployScenario, seed: number) {
  const { runsPerSecond, usualRate = 0.02, stopAfterSeconds = 86_400 } = scenario;
  const plan = { ...DEFAULT_PLAN, ...scenario.plan };
  const random = seededRandom(seed);
  const gap = () => (-Math.log(1 - random()) * 1000) / runsPerSecond;
  let periods = [openPeriod(0, 0, 0)];
  let pending: PendingRun[] = [];
  let arrival = gap();
  let verdict: Verdict;
  let now = 0;

  do {
    now += LOOK_EVERY_MS;
    const period = currentPeriod(periods);
    const percent = plan.stages[period.stage] ?? 0;
    for (; arrival < now; arrival += gap()) {
      const side = random() * 100 < percent ? 'candidate' : 'live';
      const { failureRate, succeedsInMs = 50, failsInMs = 50 } = scenario[side];
      const rate =
        typeof failureRate === 'number' ? failureRate : failureRate({ seconds: now / 1000, percent });
      const fails = random() < rate;
      const endsAt = arrival + (fails ? failsInMs : succeedsInMs);
      pending.push({ startedAt: arrival, endsAt, side, outcome: fails ? 'failed' : 'succeeded' });
      period[side].running++;
    }
    pending = settle(periods, pending, now);
    verdict = judge({ plan, periods, usualRate }, now);
    if (verdict.move) periods = applyMove(periods, verdict.move, now);
  } while (isActive(verdict.status) && now < stopAfterSeconds * 1000);

  return { ...verdict, periods, finishedRuns: finished(total(periods, 'candidate')) };
}

/** Seeds 1 to `count`. The median is of the new version's finished runs, and infinite without a rollback. */
export function simulateDeployments(scenario: DeployScenario, count: number) {
  const results = Array.from({ length: count }, (_, index) => simulateDeployment(scenario, index + 1));
  const share = (status: string) => results.filter((result) => result.status === status).length / count;
  const runs = results.map((result) => (result.status === 'ROLLED_BACK' ? result.finishedRuns : Infinity));
  return {
    rolledBack: share('ROLLED_BACK'),
    promoted: share('PROMOTED'),
    medianRuns: runs.sort((a, b) => a - b)[Math.floor(count / 2)] ?? Infinity,
  };
}
