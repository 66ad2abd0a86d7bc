import { useState } from 'react';
import {
  Area,
  CartesianGrid,
  ComposedChart,
  Line,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from 'recharts';
import { CHART, chartColor, Legend } from '@/components/ui/chart';
import { optionsOf, Select } from '@/components/ui/field';
import { formatClock } from '@/lib/client/format';
import { useApi } from '@/lib/client/hooks';
import { getDestinationSamples, SAMPLE_SECONDS } from '@/lib/contracts/destinations';
import { formatCount } from '@/lib/core/words';

const ANSWERS = [
  { key: 'succeeded', label: 'Succeeded', tone: 'success' },
  { key: 'rejected', label: 'Rejected (429, 503, 529)', tone: 'warning' },
  { key: 'failed', label: 'Failed', tone: 'danger' },
] as const;
const LIMIT = { label: 'Admitted rate', tone: 'accent' } as const;
const RANGES = [60, 300, SAMPLE_SECONDS];

export function TrafficChart({ name }: { name: string }) {
  const [seconds, setSeconds] = useState(60);
  const { data, error } = useApi(
    getDestinationSamples,
    { params: { name }, query: { seconds } },
    { everyMs: 1000, keepPrevious: true },
  );
  const samples = data?.items ?? [];
  const totals = ANSWERS.map(({ key }) => samples.reduce((sum, sample) => sum + sample[key], 0));
  const summary = ANSWERS.map(({ key }, index) => `${formatCount(totals[index] ?? 0)} ${key}`).join(', ');

  return (
    <div className="flex flex-col gap-2">
      <div className="flex flex-wrap items-center justify-between gap-2">
        <Legend entries={[LIMIT, ...ANSWERS]} />
        <Select
          aria-label="Time range"
          value={seconds}
          onChange={(event) => setSeconds(Number(event.target.value))}
        >
          {optionsOf(RANGES, (range) => (range === 60 ? 'Last minute' : `Last ${range / 60} minutes`))}
        </Select>
      </div>
      <div role="img" aria-label={`Sends per second: ${summary}`} className="relative h-48 md:h-64">
        <ResponsiveContainer>
          <ComposedChart
            data={samples}
            accessibilityLayer={false}
            margin={{ top: 8, right: 0, bottom: 0, left: 0 }}
          >
            <CartesianGrid {...CHART.grid} />
            <XAxis {...CHART.axis} dataKey="at" tickFormatter={formatClock} minTickGap={64} />
            <YAxis
              {...CHART.axis}
              width="auto"
              allowDecimals={false}
              tickFormatter={(rate: number) => `${formatCount(rate)}/s`}
            />
            <Tooltip {...CHART.tooltip} labelFormatter={(at) => formatClock(at as string)} />
            {ANSWERS.map(({ key, label, tone }) => (
              <Area
                key={key}
                dataKey={key}
                name={label}
                type="step"
                stackId="answers"
                stroke="none"
                fill={chartColor(tone)}
                fillOpacity={key === 'succeeded' ? 0.35 : 0.85}
                activeDot={false}
                isAnimationActive={false}
              />
            ))}
            <Line
              dataKey="rate"
              name={LIMIT.label}
              stroke={chartColor(LIMIT.tone)}
              strokeWidth={2}
              dot={false}
              isAnimationActive={false}
            />
          </ComposedChart>
        </ResponsiveContainer>
        {(data ?? error) && totals.every((total) => total === 0) && (
          <p className="text-muted pointer-events-none absolute inset-0 grid place-items-center">
            {error ? 'The traffic could not be loaded' : 'No answers in this time'}
          </p>
        )}
      </div>
    </div>
  );
}
