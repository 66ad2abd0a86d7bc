import { plural } from '../words';
import { switchesAtOnce, type Plan } from './plan';

const DAY_SECONDS = 86_400;
/** Stages that take longer than this are worth a second thought. */
const SLOW_SECONDS = DAY_SECONDS;

export type StagePlan = Pick<Plan, 'stages' | 'minRunsPerStage' | 'minStageSeconds'>;

export interface Estimate {
  runsPerDay: number;
  /** Null if the stages would never end. */
  seconds: number | null;
  isSlow: boolean;
  message: string;
}

const UNITS = [
  ['year', 365 * DAY_SECONDS],
  ['day', DAY_SECONDS],
  ['hour', 3600],
  ['minute', 60],
] as const;

function roughly(seconds: number): string {
  const [unit, length] = UNITS.find(([, each]) => seconds >= 2 * each) ?? ['second', 1];
  return `about ${plural(Math.round(seconds / length), unit)}`;
}

const describeRate = (runsPerDay: number) =>
  Math.round(7 * runsPerDay) < 7
    ? `${plural(Math.max(1, Math.round(7 * runsPerDay)), 'run')} a week`
    : `${plural(Math.round(runsPerDay), 'run')} a day`;

/** How long the stages take if runs come evenly, end at once and all go well. */
export function estimateStages(plan: StagePlan, runsPerDay: number): Estimate {
  const { stages, minRunsPerStage, minStageSeconds } = plan;
  if (switchesAtOnce(plan)) return { runsPerDay, seconds: 0, isSlow: false, message: 'It switches at once.' };
  if (runsPerDay === 0 && minRunsPerStage > 0) {
    const message = 'This workflow has had no runs lately. Without any, these stages never end.';
    return { runsPerDay, seconds: null, isSlow: true, message };
  }
  const secondsAt = (percent: number) =>
    minRunsPerStage && (DAY_SECONDS * minRunsPerStage * 100) / (percent * runsPerDay);
  const seconds = Math.round(
    stages.reduce((sum, percent) => sum + Math.max(minStageSeconds, secondsAt(percent)), 0),
  );
  const message =
    minRunsPerStage === 0
      ? `These stages take ${roughly(seconds)}. They need no runs, so they can pass with nothing checked.`
      : `At this workflow's recent rate of ${describeRate(runsPerDay)}, these stages take ${roughly(seconds)}.`;
  return { runsPerDay, seconds, isSlow: minRunsPerStage > 0 && seconds > SLOW_SECONDS, message };
}
