import { findNews, type Memory } from '@/lib/core/alerts/find-news';
import {
  endTurnIfStillMine,
  selectLastSuccesses,
  selectPausedRecoveries,
  selectRecentRollbacks,
  takeTurn,
} from '@/lib/db/alerts/watch';
import type { Context } from '../context';
import { listIncidents } from '../monitor/list-incidents';

const WATCHED_INCIDENTS = 1000;

export async function queueAlerts(context: Context): Promise<void> {
  const { db } = context;
  const turn = await takeTurn(db);
  if (!turn) return;
  const earlier = JSON.parse(turn.memory) as Memory;
  const awaited = (earlier.incidents ?? []).filter((incident) => incident.awaitsDestination);
  const { alerts, memory } = findNews(earlier, {
    now: turn.now.getTime(),
    since: turn.since.getTime(),
    incidents: (await listIncidents(context, { limit: WATCHED_INCIDENTS })).items,
    lastSuccessAt: await selectLastSuccesses(
      db,
      awaited.map(({ destination }) => destination),
    ),
    pausedRecoveries: await selectPausedRecoveries(db),
    rollbacks: await selectRecentRollbacks(db, turn.since),
  });
  await endTurnIfStillMine(
    db,
    turn.turn,
    JSON.stringify(memory),
    alerts.map((alert) => JSON.stringify(alert)),
  );
}
