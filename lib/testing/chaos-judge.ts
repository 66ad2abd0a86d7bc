import type pg from 'pg';

/** Notes, apart from the engine's own fencing, each journal row that a run's holder did not write. */
export const WATCH_FOR_STALE_WRITES = `
  create table stale_write (run_id uuid, writer text);
  create function note_writer() returns trigger language plpgsql as $$
    begin perform set_config('chaos.writer', new.id::text, true); return new; end $$;
  create trigger note_writer before update on worker for each row execute function note_writer();
  create function check_writer() returns trigger language plpgsql as $$
    begin
      if not exists (select from live_run where run_id = new.run_id and owner::text = current_setting('chaos.writer', true))
      then insert into stale_write values (new.run_id, current_setting('chaos.writer', true)); end if;
      return new;
    end $$;
  create trigger check_writer before insert on journal for each row execute function check_writer();`;

export interface Ledger {
  /** By run key: how often the step that is not repeatable arrived. */
  charges: Map<string, number>;
  /** By run key: the idempotency keys under which the repeatable write was accepted. */
  notices: Map<string, Set<string | undefined>>;
}

interface StoredRun {
  id: string;
  key: string;
  status: string;
  kind: string | null;
  effect: string | null;
  vertex: string | null;
}

/** Holds what the database says against what the destination saw. Every count but the first two should be 0. */
export async function judge(
  db: pg.Pool,
  workflow: string,
  acknowledged: Map<string, string>,
  ledger: Ledger,
) {
  const { rows } = await db.query<StoredRun>(
    'select id, key, status, kind, effect, failed_vertices[1] as vertex from run where workflow = $1',
    [workflow],
  );
  const stored = new Map(rows.map((run) => [run.id, run]));
  const count = (matches: (run: StoredRun) => unknown) => rows.filter(matches).length;
  const isInDoubt = (run: StoredRun) =>
    run.status === 'FAILED' && run.effect === 'unknown' && run.vertex === 'charge';
  return {
    succeeded: count((run) => run.status === 'SUCCEEDED'),
    redAsUnknown: count(isInDoubt),
    lost: [...acknowledged].filter(([key, id]) => stored.get(id)?.key !== key).length,
    stuck: count((run) => run.status !== 'SUCCEEDED' && !isInDoubt(run)),
    chargedTwice: [...ledger.charges.values()].filter((times) => times > 1).length,
    succeededUncharged: count((run) => run.status === 'SUCCEEDED' && !ledger.charges.has(run.key)),
    noticesUnderTwoKeys: [...ledger.notices.values()].filter((keys) => keys.size > 1).length,
    staleWrites: (await db.query('select from stale_write')).rowCount ?? NaN,
  };
}
