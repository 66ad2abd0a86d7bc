import type { Incident } from '@/lib/contracts/monitor';
import type { Alert } from '@/lib/core/alert';
import { HOUR_MS, MINUTE_MS } from '@/lib/core/time-spans';
import { type FailingStep, FORGET_INCIDENT_MS, workedAgainAt } from '@/lib/features/incidents';
import { closedAlert, openedAlert, recoveredAlert } from './incident-alerts';

/** What is stored now. Times are in milliseconds. */
export interface IncidentFacts {
  now: number;
  /** When the first channel was added. Nothing from before then is announced. */
  since: number;
  /** Must include every announced incident that has a red run. */
  incidents: Incident[];
  failingSteps: ReadonlyMap<string, FailingStep[]>;
  /** The incidents whose runs a recovery is trying again. Those runs are not red, but may be again in a moment. */
  beingRecovered: ReadonlySet<string>;
}

/** An incident that has been announced. It is stored, and an earlier release's records lack the optional fields. */
export interface AnnouncedIncident extends Pick<Incident, 'id' | 'destination'> {
  firstSeen?: number;
  lastSeen: number;
  /** The last alert about it was good news. */
  isOver: boolean;
  /** `destination.recovered` is still to be sent. */
  awaitsDestination: boolean;
  /** `incident.closed` is still to be sent. `wasEmpty` is about the previous look. */
  awaitsClosing?: { message: string; wasEmpty: boolean };
  /** How often in a row it has come back within an hour of its last failure. */
  relapses?: number;
}

/**
 * How long an incident must go without a failure before good news is sent, by its number of relapses. The first is
 * longer than a call's backoff. The others keep a flapping destination from flooding the channel, and they delay only
 * good news, so that the last word is never "works again" while runs are failing.
 */
const QUIET_MS = [10_000, MINUTE_MS, 10 * MINUTE_MS];
/** Red runs left from an old outage must not hide a new one with the same cause. */
const NEW_OUTAGE_MS = HOUR_MS;

/** A 400 or a 404 is about one request, so the success of another says nothing of it. */
function affectsEveryCall({ kind, destination, httpStatus }: Incident): boolean {
  if (destination === null) return false;
  if (kind === 'http_error') return httpStatus === 401 || httpStatus === 408 || (httpStatus ?? 0) >= 500;
  return ['external_overload', 'timeout', 'network', 'quota'].includes(kind);
}

function isNews(known: AnnouncedIncident | undefined, lastSeen: number, since: number): boolean {
  if (!known) return lastSeen >= since;
  return known.isOver ? lastSeen > known.lastSeen : lastSeen - known.lastSeen >= NEW_OUTAGE_MS;
}

function announce(incident: Incident, earlier: AnnouncedIncident | undefined): AnnouncedIncident {
  const { id, destination, message } = incident;
  const lastSeen = Date.parse(incident.lastSeen);
  const isRelapse = earlier && lastSeen - earlier.lastSeen < NEW_OUTAGE_MS;
  return {
    id,
    destination,
    firstSeen: Date.parse(incident.firstSeen),
    lastSeen,
    isOver: false,
    awaitsDestination: affectsEveryCall(incident),
    awaitsClosing: { message, wasEmpty: false },
    relapses: isRelapse ? (earlier.relapses ?? 0) + 1 : 0,
  };
}

/** The `destination.recovered` and `incident.closed` alerts that are due. It notes them in `known` as sent. */
function takeGoodNews(known: AnnouncedIncident, redRuns: number, facts: IncidentFacts): Alert[] {
  const { id, lastSeen, firstSeen = 0, relapses = 0, awaitsClosing } = known;
  const { now } = facts;
  const isBeingRecovered = facts.beingRecovered.has(id);
  const isEmpty = redRuns === 0 && !isBeingRecovered;
  // The facts are read one after another, so a single look can miss runs that are moving in or out of a recovery.
  const hasJustEmptied = isEmpty && awaitsClosing?.wasEmpty === false;
  if (awaitsClosing) known.awaitsClosing = { ...awaitsClosing, wasEmpty: isEmpty };
  const quietMs = QUIET_MS[Math.min(relapses, QUIET_MS.length - 1)]!;
  if (isBeingRecovered || hasJustEmptied || now - lastSeen < quietMs) return [];

  const alerts: Alert[] = [];
  const steps = (facts.failingSteps.get(id) ?? []).filter(({ failedAt }) => failedAt >= firstSeen);
  if (known.awaitsDestination && workedAgainAt(steps, lastSeen, now) !== null) {
    alerts.push(recoveredAlert(known, redRuns, steps));
    known.awaitsDestination = false;
  }
  if (awaitsClosing && isEmpty) {
    alerts.push(closedAlert({ ...known, ...awaitsClosing }, steps));
    known.awaitsClosing = undefined;
  }
  known.isOver ||= alerts.length > 0;
  return alerts;
}

export function followIncidents(earlier: AnnouncedIncident[], facts: IncidentFacts) {
  const alerts: Alert[] = [];
  const announced = new Map(earlier.map((known) => [known.id, { ...known }]));
  const redRuns = new Map(facts.incidents.map(({ id, count }) => [id, count]));

  for (const incident of facts.incidents) {
    const known = announced.get(incident.id);
    const lastSeen = Date.parse(incident.lastSeen);
    if (isNews(known, lastSeen, facts.since)) {
      const renewed = announce(incident, known);
      announced.set(incident.id, renewed);
      alerts.push(openedAlert(incident, renewed.relapses !== 0));
    } else if (known) known.lastSeen = Math.max(known.lastSeen, lastSeen);
  }
  for (const known of announced.values())
    alerts.push(...takeGoodNews(known, redRuns.get(known.id) ?? 0, facts));

  const isRemembered = ({ id, awaitsClosing, lastSeen }: AnnouncedIncident) =>
    redRuns.has(id) || awaitsClosing || facts.now - lastSeen < FORGET_INCIDENT_MS;
  return { alerts, incidents: [...announced.values()].filter(isRemembered) };
}
