import { ButtonLink } from '@/components/ui/button';
import { Facts } from '@/components/ui/card';
import { Meter } from '@/components/ui/chart';
import { STATUS_LOOKS } from '@/components/ui/status';
import { useApi } from '@/lib/client/hooks';
import { monitorHref, pollEveryMs } from '@/lib/client/run-filter';
import { countRuns } from '@/lib/contracts/monitor';
import { RUN_STATUSES, type RunStatus } from '@/lib/core/status';
import { formatCount } from '@/lib/core/words';

const ALWAYS: RunStatus[] = ['SUCCEEDED', 'FAILED', 'RUNNING'];

interface Props {
  parent: string;
  loop: string;
  started: number;
}

/** Counts the child runs directly. The parent's own counts lag behind, and stop changing once it has ended. */
export function LoopChildren({ started, ...filter }: Props) {
  const { data: counts } = useApi(countRuns, { query: filter }, { everyMs: pollEveryMs(filter) });
  const statuses = new Set([...ALWAYS, ...RUN_STATUSES.filter((status) => counts?.[status])]);
  const byStatus = Object.fromEntries(
    Array.from(statuses, (status) => [
      STATUS_LOOKS[status].label,
      counts ? formatCount(counts[status]) : '…',
    ]),
  );
  const { SUCCEEDED = 0, FAILED = 0, RUNNING = 0 } = counts ?? {};
  return (
    <div className="flex flex-col gap-3 rounded-lg border p-3">
      <Facts facts={{ 'Child runs': formatCount(started), ...byStatus }} />
      <Meter
        label={`${SUCCEEDED} of ${started} child runs succeeded`}
        total={started}
        parts={[
          { value: SUCCEEDED, tone: 'success' },
          { value: FAILED, tone: 'danger' },
          { value: RUNNING, tone: 'accent' },
        ]}
      />
      <div className="flex gap-1.5">
        <ButtonLink size="sm" href={monitorHref(filter)}>
          All child runs
        </ButtonLink>
        {FAILED > 0 && (
          <ButtonLink size="sm" href={monitorHref({ ...filter, status: ['FAILED'] })}>
            Failed child runs
          </ButtonLink>
        )}
      </div>
    </div>
  );
}
