import type { Tone } from './badge';

export const chartColor = (tone: Tone) => `var(--color-chart-${tone})`;

/** Props to spread into Recharts' `XAxis` and `YAxis`, `CartesianGrid` and `Tooltip`. */
export const CHART = {
  axis: { tickLine: false, axisLine: false, tick: { fill: 'var(--color-muted)', fontSize: 11 } },
  grid: { vertical: false, stroke: 'var(--color-line)' },
  tooltip: {
    isAnimationActive: false,
    cursor: { fill: 'var(--color-subtle)', stroke: 'var(--color-line)' },
    wrapperStyle: { zIndex: 30 },
    contentStyle: {
      background: 'var(--color-raised)',
      border: '1px solid var(--color-line)',
      borderRadius: 8,
      boxShadow: 'var(--shadow-float)',
      fontSize: 12,
      padding: '6px 10px',
    },
    labelStyle: { color: 'var(--color-muted)' },
    itemStyle: { color: 'var(--color-ink)', padding: 0 },
  },
} as const;

export function Legend({ entries }: { entries: { label: string; tone: Tone }[] }) {
  return (
    <ul className="text-muted flex flex-wrap gap-x-4 gap-y-1 text-xs">
      {entries.map(({ label, tone }) => (
        <li key={label} className="flex items-center gap-1.5">
          <span className="size-2 rounded-xs" style={{ background: chartColor(tone) }} />
          {label}
        </li>
      ))}
    </ul>
  );
}

/** Parts of a whole in one bar. What the parts leave of `total` stays empty. */
export function Meter({
  label,
  total,
  parts,
}: {
  label: string;
  total: number;
  parts: { value: number; tone: Tone }[];
}) {
  return (
    <div role="img" aria-label={label} className="bg-line flex h-1.5 w-full overflow-hidden rounded-full">
      {parts.map(({ value, tone }, index) => (
        <div
          key={index}
          className="transition-[width] duration-500"
          style={{
            width: `${total && (100 * value) / total}%`,
            minWidth: value && 2,
            background: chartColor(tone),
          }}
        />
      ))}
    </div>
  );
}
