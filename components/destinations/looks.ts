import { CircleCheck, CirclePause, CircleX, Gauge } from 'lucide-react';
import type { StatusLook } from '@/components/ui/status';
import type { Destination } from '@/lib/contracts/destinations';
import { formatCount } from '@/lib/core/words';

export const STATE_LOOKS: Record<Destination['state'], StatusLook> = {
  HEALTHY: { label: 'Healthy', tone: 'success', icon: CircleCheck },
  THROTTLED: { label: 'Throttled', tone: 'warning', icon: Gauge },
  DOWN: { label: 'Down', tone: 'danger', icon: CircleX },
  PAUSED: { label: 'Paused', tone: 'neutral', icon: CirclePause },
};

const formatRate = (rate: number) => `${rate < 10 ? Number(rate.toPrecision(2)) : formatCount(rate)}/s`;

/** Only a throttled destination shows its rate. For any other, the rate only reflects past traffic, and would mislead. */
export function describeLimit({ state, rate, maxRate }: Destination): string {
  if (state === 'PAUSED') return formatRate(0);
  if (state === 'THROTTLED') return formatRate(rate);
  return maxRate === null ? 'None' : formatRate(maxRate);
}

export function describeCaps({ maxRate, maxConcurrency }: Destination): string {
  const caps = [maxRate && formatRate(maxRate), maxConcurrency && `${formatCount(maxConcurrency)} at once`];
  return caps.filter(Boolean).join(', ');
}
