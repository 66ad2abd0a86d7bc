import { useState, type PointerEvent } from 'react';
import {
  Bar,
  BarChart,
  CartesianGrid,
  ReferenceArea,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from 'recharts';
import { CHART, chartColor } from '@/components/ui/chart';
import { STATUS_LOOKS } from '@/components/ui/status';
import { formatClock, formatDayAndTime } from '@/lib/client/format';
import type { ApiOutput } from '@/lib/contracts/api-call';
import type { getOutcomes } from '@/lib/contracts/monitor';
import { RUN_STATUSES } from '@/lib/core/status';

const AXIS_WIDTH = 36;
const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });
// Failures stand on the baseline, where their heights can be compared.
const STACK = [...new Set(['FAILED', ...RUN_STATUSES] as const)];

type Outcomes = ApiOutput<typeof getOutcomes>;

interface Drag {
  /** The data when the drag began, so that bars don't slide under the pointer. */
  outcomes: Outcomes;
  first: number;
  last: number;
}

export default function OutcomesChart({
  onRange,
  ...live
}: Outcomes & { onRange: (range: { from: string; to: string }) => void }) {
  const [drag, setDrag] = useState<Drag>();
  const { buckets, bucketSeconds } = drag?.outcomes ?? live;
  const from = drag && buckets[Math.min(drag.first, drag.last)]?.from;
  const to = drag && buckets[Math.max(drag.first, drag.last)]?.from;
  const formatTime = bucketSeconds < 60 ? formatClock : formatDayAndTime;

  function bucketAt({ clientX, currentTarget }: PointerEvent): number {
    const { left, width } = currentTarget.getBoundingClientRect();
    const index = Math.floor(((clientX - left) / (width - AXIS_WIDTH)) * buckets.length);
    return Math.max(0, Math.min(buckets.length - 1, index));
  }

  return (
    <div
      className="h-full cursor-crosshair **:cursor-crosshair! **:outline-none"
      onPointerDown={(event) => {
        if (event.button) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag({ outcomes: live, first: bucketAt(event), last: bucketAt(event) });
      }}
      onPointerMove={(event) => drag && setDrag({ ...drag, last: bucketAt(event) })}
      onPointerUp={() =>
        from && to && onRange({ from, to: new Date(Date.parse(to) + bucketSeconds * 1000).toISOString() })
      }
      onLostPointerCapture={() => setDrag(undefined)}
    >
      <ResponsiveContainer>
        <BarChart
          data={buckets}
          margin={{ top: 6, right: 0, bottom: 0, left: 0 }}
          barCategoryGap={1}
          accessibilityLayer={false}
        >
          <CartesianGrid {...CHART.grid} />
          <XAxis {...CHART.axis} dataKey="from" height={20} minTickGap={90} tickFormatter={formatTime} />
          <YAxis
            {...CHART.axis}
            orientation="right"
            width={AXIS_WIDTH}
            tickCount={3}
            allowDecimals={false}
            tickFormatter={(count: number) => (count ? compact.format(count) : '')}
          />
          <Tooltip
            {...CHART.tooltip}
            labelFormatter={(at) => `Started from ${formatTime(at as string)} · drag to filter`}
          />
          {STACK.filter((status) => buckets.some(({ counts }) => counts[status])).map((status) => (
            <Bar
              key={status}
              dataKey={`counts.${status}`}
              name={STATUS_LOOKS[status].label}
              fill={chartColor(STATUS_LOOKS[status].tone)}
              stackId="runs"
              maxBarSize={28}
              isAnimationActive={false}
            />
          ))}
          {drag && <ReferenceArea x1={from} x2={to} fill="var(--color-accent)" fillOpacity={0.15} />}
        </BarChart>
      </ResponsiveContainer>
    </div>
  );
}
