import { CircleCheck, CircleDashed } from 'lucide-react';
import { Badge } from '@/components/ui/badge';
import { formatExactTime } from '@/lib/client/format';
import type { Incident } from '@/lib/contracts/monitor';

function lookOf({ steps, succeededSince, kind, httpStatus }: Incident) {
  const working = steps.filter((step) => step.succeededSince).length;
  const isWorking = working === steps.length;
  if (working === 0 || (isWorking && !succeededSince))
    return { label: 'No success since', icon: CircleDashed };
  if (!isWorking) return { label: `${working} of ${steps.length} steps work again`, icon: CircleDashed };
  // A refusal can be about one run's data or account, and then the success of other runs says little of it.
  const wasRefused = kind === 'quota' || (kind === 'http_error' && (httpStatus ?? 500) < 500);
  if (wasRefused) return { label: 'Other calls succeed', icon: CircleCheck };
  return { label: 'Destination is back', icon: CircleCheck, tone: 'success' as const };
}

/** Whether the steps whose calls failed have succeeded since. */
export function DestinationBadge(incident: Incident) {
  if (incident.steps.length === 0) return null;
  const { label, ...look } = lookOf(incident);
  const details = incident.steps.map(({ route, succeededSince }) =>
    succeededSince
      ? `${route} last succeeded at ${formatExactTime(succeededSince)}`
      : `${route} has not succeeded since it failed`,
  );
  return (
    <span title={details.join('\n')} className="relative flex">
      <Badge {...look}>{label}</Badge>
    </span>
  );
}
