import dynamic from 'next/dynamic';
import { useApi } from '@/lib/client/hooks';
import { pollEveryMs, type FilterProps } from '@/lib/client/run-filter';
import { getOutcomes } from '@/lib/contracts/monitor';

const OutcomesChart = dynamic(() => import('./outcomes-chart'), { ssr: false });

export function Outcomes({ filter, onChange }: FilterProps) {
  const { data } = useApi(
    getOutcomes,
    { query: filter },
    { everyMs: 2 * pollEveryMs(filter), keepPrevious: true },
  );
  return (
    <div
      role="img"
      aria-label="Runs by start time and status. Drag across it to filter by time."
      className="h-14 touch-pan-y select-none md:[@media(height>=900px)]:h-22"
    >
      {data && <OutcomesChart {...data} onRange={onChange} />}
    </div>
  );
}
