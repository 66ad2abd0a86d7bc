import clsx from 'clsx';
import { Meter } from '@/components/ui/chart';
import { Status, STATUS_LOOKS, type StatusLook } from '@/components/ui/status';
import { formatDuration } from '@/lib/client/format';
import { useNow } from '@/lib/client/use-now';
import type { Deployment } from '@/lib/contracts/deployments';
import { failures, finished, type Tally } from '@/lib/core/deploy/periods';
import { isActive } from '@/lib/core/deploy/plan';
import { formatCount } from '@/lib/core/words';
import { DEPLOYMENT_LOOKS } from './deployment-status';

function lookOf({ stage, status, evidence }: Deployment, index: number): StatusLook {
  const tally = evidence.byStage[index]?.candidate;
  if (index < stage) {
    return tally && finished(tally) > 0
      ? { ...STATUS_LOOKS.SUCCEEDED, label: 'Passed' }
      : { ...STATUS_LOOKS.SKIPPED, label: 'No runs' };
  }
  if (index === stage) return DEPLOYMENT_LOOKS[status];
  return isActive(status) ? STATUS_LOOKS.PENDING : STATUS_LOOKS.SKIPPED;
}

function Lines({ lines }: { lines: [label: string, value: string][] }) {
  return (
    <dl className="text-xs leading-5 empty:hidden">
      {lines.map(([label, value]) => (
        <div key={label} className="flex justify-between gap-2">
          <dt className="text-muted">{label}</dt>
          <dd className="tabular-nums">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Needs({
  deployment: { stageProgress, minRunsPerStage, minStageSeconds, status },
}: {
  deployment: Deployment;
}) {
  const { since, finishedRuns } = stageProgress;
  const neededMs = minStageSeconds * 1000;
  const elapsedMs = useNow((now) =>
    Math.min(neededMs, Math.max(0, Math.round((now - Date.parse(since)) / 1000) * 1000)),
  );
  const share = Math.min(
    1,
    minRunsPerStage ? finishedRuns / minRunsPerStage : 1,
    neededMs ? elapsedMs / neededMs : 1,
  );
  const time = elapsedMs === neededMs ? 'Long enough' : `${formatDuration(neededMs - elapsedMs)} to go`;
  return (
    <>
      <Meter
        label="Progress through the stage"
        total={1}
        parts={[{ value: share, tone: DEPLOYMENT_LOOKS[status].tone }]}
      />
      <Lines
        lines={[
          ['Runs', `${formatCount(finishedRuns)} of ${formatCount(minRunsPerStage)}`],
          ['Time', time],
        ]}
      />
    </>
  );
}

const record = (tally: Tally) => `${formatCount(failures(tally))} of ${formatCount(finished(tally))}`;

export function StageTrack({ deployment }: { deployment: Deployment }) {
  const { stages, stage, status, version, previousVersion, evidence } = deployment;
  return (
    <ol aria-label="Stages" className="grid grid-cols-[repeat(auto-fit,minmax(9.5rem,1fr))] gap-3">
      {stages.map((percent, index) => {
        const look = lookOf(deployment, index);
        const { live, candidate } = evidence.byStage[index] ?? {};
        const records = [
          [previousVersion, live],
          [version, candidate],
        ] as const;
        return (
          <li
            key={percent}
            aria-current={index === stage && 'step'}
            className={clsx(
              'flex flex-col gap-2 rounded-lg border p-3',
              index > stage && 'text-muted border-dashed',
              index === stage && 'border-line-strong',
            )}
          >
            <div className="flex flex-wrap items-center justify-between gap-x-2 text-xs">
              <span className="text-base font-semibold tabular-nums">{percent}%</span>
              <Status {...look} />
            </div>
            {index === stage && isActive(status) ? (
              <Needs deployment={deployment} />
            ) : (
              <>
                <Meter
                  label={look.label}
                  total={1}
                  parts={[{ value: index > stage ? 0 : 1, tone: look.tone }]}
                />
                <Lines
                  lines={records.flatMap(([number, tally]) =>
                    tally && finished(tally) ? [[`v${number} failed`, record(tally)]] : [],
                  )}
                />
              </>
            )}
          </li>
        );
      })}
    </ol>
  );
}
