import type { Incident } from '@/lib/contracts/monitor';
import type { Alert } from '@/lib/core/alert';
import { plural } from '@/lib/core/words';
import { hasSucceededSince, type FailingStep } from '@/lib/features/incidents';

const NAMES_LISTED = 3;

const incidentPath = (id: string) => `/?incident=${encodeURIComponent(id)}`;

function listSome(names: string[]): string {
  const others = names.length - NAMES_LISTED;
  return names.slice(0, NAMES_LISTED).join(', ') + (others > 0 ? ` and ${others} more` : '');
}

function sortByOutcome(steps: FailingStep[]) {
  return {
    succeeded: steps.filter(hasSucceededSince).map(({ route }) => route),
    untried: steps.filter((step) => !hasSucceededSince(step)).map(({ route }) => route),
  };
}

const noSuccessOf = (untried: string[]) =>
  untried.length ? ` No call of ${listSome(untried)} has succeeded since it failed.` : '';

export function openedAlert(incident: Incident, isRelapse: boolean): Alert {
  const { id, kind, destination, httpStatus, vertex, message, count } = incident;
  const workflows = incident.workflows.map(({ value }) => value);
  const again = isRelapse ? 'Failing again. ' : '';
  return {
    type: 'incident.opened',
    text: `${again}${plural(count, 'run')} of ${listSome(workflows)} failed so far, at ${vertex}: ${message}`,
    path: incidentPath(id),
    data: { incident: id, kind, destination, httpStatus, vertex, message, count, workflows },
  };
}

export function recoveredAlert(
  { id, destination }: Pick<Incident, 'id' | 'destination'>,
  count: number,
  steps: FailingStep[],
): Alert {
  const { succeeded, untried } = sortByOutcome(steps);
  const left = count
    ? `Still red and waiting for an operator: ${plural(count, 'run')}.`
    : 'None of its runs is red any more.';
  return {
    type: 'destination.recovered',
    text: `${destination} works again for ${listSome(succeeded)}.${noSuccessOf(untried)} ${left}`,
    path: incidentPath(id),
    data: { incident: id, destination, count, succeeded, untried },
  };
}

/** Closing or cancelling its runs also ends an incident, so this says when nothing shows that the cause is gone. */
export function closedAlert(
  { id, destination, message }: Pick<Incident, 'id' | 'destination' | 'message'>,
  steps: FailingStep[],
): Alert {
  const { untried } = sortByOutcome(steps);
  return {
    type: 'incident.closed',
    text: `Incident closed: none of its runs is red any more.${noSuccessOf(untried)} It was: ${message}`,
    path: incidentPath(id),
    data: { incident: id, destination, message, untried },
  };
}
