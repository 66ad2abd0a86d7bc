import { setTimeout as sleep } from 'node:timers/promises';
import type { Sql } from '@/lib/db/database';
import { parseJournal } from '@/lib/engine/claims/load-runs';
import type { RunEvent } from '@/lib/run/events';
import type { Call } from './bank';
import type { Order, RunRow } from './model';

const LOOK_EVERY_MS = 40;

/** Watches the database from outside, as the test's operator would watch the console. */
export class Observer {
  readonly orders: Order[] = [];

  constructor(private readonly sql: Sql) {}

  /** Each run with the first run of its tree. A root that was started over stays in the same tree. */
  async readRuns(): Promise<(RunRow & { treeId: string })[]> {
    const runs = await this.sql.query<RunRow>(
      `select id, parent_id as "parentId", supersedes, item_index as "itemIndex", coalesce(depth, 0) as depth, status,
         failed_vertices[1] as "failedVertex", exists (select from journal where run_id = run.id
           and events like '%"kind":"interrupted"%') as "inDoubt"
       from run order by coalesce(depth, 0), id`,
    );
    const trees = new Map<string, string>();
    return runs.map((run) => {
      const treeId = trees.get(run.parentId ?? run.supersedes ?? '') ?? run.id;
      trees.set(run.id, treeId);
      return { ...run, treeId };
    });
  }

  async notePerformedOrders(): Promise<void> {
    const open = this.orders.filter(({ doneAt, skipReason }) => !doneAt && !skipReason);
    const items = await this.sql.query<{ place: number; skipReason: string | null }>(
      `select o.place, i.skip_reason as "skipReason"
       from unnest($1::uuid[], $2::uuid[]) with ordinality as o(run_id, recovery_id, place)
       join recovery_item i using (run_id, recovery_id) where i.acted_at is not null or i.state = 'skipped'`,
      [open.map(({ runId }) => runId), open.map(({ recoveryId }) => recoveryId)],
    );
    for (const { place, skipReason } of items)
      Object.assign(open[place - 1]!, skipReason ? { skipReason } : { doneAt: Date.now() });
  }

  /** Resolves once no run has moved for `quietMs`. */
  async whenCalm(quietMs: number): Promise<void> {
    let last = { mark: -1, at: 0 };
    do {
      await sleep(LOOK_EVERY_MS);
      await this.notePerformedOrders();
      const [{ mark, isBusy } = { mark: 0, isBusy: true }] = await this.sql.query<{
        mark: number;
        isBusy: boolean;
      }>(
        `select (select count(*) from journal) as mark,
           exists (select from live_run where wake_at is not null or lane is not null) as "isBusy"`,
      );
      if (isBusy || mark !== last.mark) last = { mark, at: performance.now() };
    } while (performance.now() - last.at < quietMs);
  }

  async announcedAt({ runId, key, from }: Call): Promise<number> {
    const rows = await this.sql.query<{ events: string }>('select events from journal where run_id = $1', [
      runId,
    ]);
    const events: RunEvent[] = rows.flatMap(({ events }) => parseJournal(events).flat());
    const times = events.filter((event) => event.type === 'send' && event.key === key).map(({ at }) => at);
    return Math.max(times[0] ?? Infinity, ...times.filter((at) => at <= from));
  }
}
