import type { FailureKind } from '../failure';
import { plural } from '../words';
import type { Alert } from './alert';

interface Cause {
  id: string;
  kind: FailureKind;
  destination: string | null;
  httpStatus: number | null;
}

interface OpenIncident extends Cause {
  vertex: string;
  message: string;
  count: number;
  workflows: { value: string }[];
  lastSeen: string;
}

/** What is stored now. Times are in milliseconds. */
export interface Facts {
  now: number;
  /** When the first channel was added: nothing from before is news. */
  since: number;
  incidents: OpenIncident[];
  lastSuccessAt: ReadonlyMap<string, number>;
  pausedRecoveries: { id: string; action: string; reason: string | null }[];
  rollbacks: { id: string; workflow: string; version: number; previousVersion: number; reason: string }[];
}

interface Announced extends Cause {
  at: number;
  /** The newest failure that the announcement covers. */
  lastSeen: number;
  /** Its destination has been said to work again, or none of its runs is red. */
  isOver: boolean;
  awaitsDestination: boolean;
}

/** What has been said so far. */
export interface Memory {
  incidents?: Announced[];
  /** The ids of the paused recoveries and rolled-back deployments in the last facts. */
  told?: string[];
}

/** Longer than a call's backoff, so that an outage which is still turning runs red is not called over. */
const QUIET_MS = 10_000;
/** A flapping destination, or a Retry that fails again, is announced at most this often. */
const REPEAT_MS = 10 * 60_000;
/** Red runs left from an old outage must not hide a new one with the same cause. */
const NEW_OUTAGE_MS = 60 * 60_000;
const FORGET_MS = 24 * 60 * 60_000;

/** A 400 or a 404 is about one request, so the success of another says nothing of it. */
function isOutage({ kind, destination, httpStatus }: Cause): boolean {
  if (destination === null) return false;
  if (kind === 'http_error') return httpStatus === 408 || (httpStatus ?? 0) >= 500;
  return ['external_overload', 'timeout', 'network', 'quota'].includes(kind);
}

const incidentPath = (id: string) => `/?incident=${encodeURIComponent(id)}`;

function opened({ id, kind, destination, httpStatus, vertex, message, count, ...rest }: OpenIncident): Alert {
  const workflows = rest.workflows.map(({ value }) => value);
  const others = workflows.length > 3 ? ` and ${workflows.length - 3} more` : '';
  return {
    type: 'incident.opened',
    text: `${plural(count, 'run')} of ${workflows.slice(0, 3).join(', ')}${others} failed so far, at ${vertex}: ${message}`,
    path: incidentPath(id),
    data: { incident: id, kind, destination, httpStatus, vertex, message, count, workflows },
  };
}

function recovered({ id, destination }: Cause, count: number): Alert {
  const left = count
    ? `Still red and waiting for an operator: ${plural(count, 'run')}.`
    : 'None of its runs is red any more.';
  return {
    type: 'destination.recovered',
    text: `${destination} works again. ${left}`,
    path: incidentPath(id),
    data: { incident: id, destination, count },
  };
}

function isNewOutage(earlier: Announced | undefined, lastSeen: number, { now, since }: Facts): boolean {
  if (!earlier) return lastSeen >= since;
  if (lastSeen <= earlier.lastSeen) return false;
  return earlier.isOver ? now - earlier.at >= REPEAT_MS : lastSeen - earlier.lastSeen >= NEW_OUTAGE_MS;
}

function followIncidents(earlier: Announced[], facts: Facts, alerts: Alert[]): Announced[] {
  const { now, lastSuccessAt } = facts;
  const announced = new Map(earlier.map((incident) => [incident.id, { ...incident }]));
  const open = new Map(facts.incidents.map((incident) => [incident.id, incident]));

  for (const incident of facts.incidents) {
    const { id, kind, destination, httpStatus } = incident;
    const lastSeen = Date.parse(incident.lastSeen);
    if (!isNewOutage(announced.get(id), lastSeen, facts)) continue;
    alerts.push(opened(incident));
    const awaitsDestination = isOutage(incident);
    announced.set(id, {
      id,
      kind,
      destination,
      httpStatus,
      at: now,
      lastSeen,
      isOver: false,
      awaitsDestination,
    });
  }

  for (const known of announced.values()) {
    const incident = open.get(known.id);
    const lastSeen = Math.max(known.lastSeen, incident ? Date.parse(incident.lastSeen) : 0);
    // Failures after it was over stay uncovered, so they are announced once a repeat is allowed.
    if (!known.isOver) known.lastSeen = lastSeen;
    if (!incident) known.isOver = true;
    const hasSucceeded = (lastSuccessAt.get(known.destination ?? '') ?? 0) > lastSeen;
    if (known.awaitsDestination && hasSucceeded && now - lastSeen >= QUIET_MS) {
      alerts.push(recovered(known, incident?.count ?? 0));
      Object.assign(known, { lastSeen, isOver: true, awaitsDestination: false });
    }
  }
  return [...announced.values()].filter(({ id, lastSeen }) => open.has(id) || now - lastSeen < FORGET_MS);
}

/** Compares what is stored with what has been said, so no other feature has to report anything. */
export function findNews({ incidents: earlier = [], told = [] }: Memory, facts: Facts) {
  const alerts: Alert[] = [];
  const incidents = followIncidents(earlier, facts, alerts);
  const isNews = ({ id }: { id: string }) => !told.includes(id);

  for (const { id, action, reason } of facts.pausedRecoveries.filter(isNews)) {
    alerts.push({
      type: 'recovery.paused',
      text: `A recovery (${action.replace('_', ' ')}) has paused${reason ? `: ${reason}` : '.'}`,
      path: `/recoveries/${id}`,
      data: { recovery: id, action, reason },
    });
  }
  for (const { id, ...rollback } of facts.rollbacks.filter(isNews)) {
    const { workflow, version, previousVersion, reason } = rollback;
    alerts.push({
      type: 'deployment.rolled_back',
      text: `${workflow} was rolled back from v${version} to v${previousVersion}: ${reason}`,
      path: `/deployments/${id}`,
      data: { deployment: id, ...rollback },
    });
  }
  const memory: Memory = {
    incidents,
    told: [...facts.pausedRecoveries, ...facts.rollbacks].map(({ id }) => id),
  };
  return { alerts, memory };
}
