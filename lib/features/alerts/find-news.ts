import type { Alert } from '@/lib/core/alert';
import { followIncidents, type AnnouncedIncident, type IncidentFacts } from './follow-incidents';

/** The present state of things, as read from the database. */
export interface Facts extends IncidentFacts {
  pausedRecoveries: { id: string; action: string; reason: string | null }[];
  rollbacks: { id: string; workflow: string; version: number; previousVersion: number; reason: string }[];
}

/** What has been announced so far. It is stored between checks. */
export interface Memory {
  incidents?: AnnouncedIncident[];
  /** The ids of the paused recoveries and rolled-back deployments in the last facts. */
  told?: string[];
}

/** Compares the present facts with what has been announced, so that no other feature has to report anything. */
export function findNews(
  { incidents: earlier = [], told = [] }: Memory,
  facts: Facts,
): { alerts: Alert[]; memory: Memory } {
  const { alerts, incidents } = followIncidents(earlier, facts);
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
