import type { Incident } from '@/lib/contracts/monitor';
import type { Context } from '@/lib/features/context';
import { listIncidents, selectFailingSteps } from '@/lib/features/incidents';
import { findNews, type Memory } from './find-news';
import {
  endTurnIfStillMine,
  selectIncidentsBeingRecovered,
  selectPausedRecoveries,
  selectRecentRollbacks,
  takeTurn,
} from './queries';

const WATCHED_INCIDENTS = 1000;

/** The largest incidents, and all that have been announced. One that was left out would seem to have closed. */
async function readIncidents(context: Context, announced: string[]): Promise<Incident[]> {
  const { items, nextCursor } = await listIncidents(context, { limit: WATCHED_INCIDENTS });
  const listed = new Set(items.map(({ id }) => id));
  const id = announced.filter((each) => !listed.has(each));
  if (nextCursor === null || id.length === 0) return items;
  return [...items, ...(await listIncidents(context, { id, limit: id.length })).items];
}

/** `now` defaults to the database's time. */
export async function queueAlerts(context: Context, now?: number): Promise<void> {
  const { db } = context;
  const turn = await takeTurn(db);
  if (!turn) return;
  const earlier = JSON.parse(turn.memory) as Memory;
  const announced = (earlier.incidents ?? []).map(({ id }) => id);
  const { alerts, memory } = findNews(earlier, {
    now: now ?? turn.now.getTime(),
    since: turn.since.getTime(),
    // Before the incidents, so that their counts are no older than the end of a recovery.
    beingRecovered: await selectIncidentsBeingRecovered(db),
    incidents: await readIncidents(context, announced),
    failingSteps: await selectFailingSteps(db, announced),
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
