import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import type { Effect } from '@/lib/core/failure';
import type { SkipReason } from '@/lib/core/recovery';
import { bind } from '../bind';
import type { Sql } from '../database';
import { chosenRunsSql, RETRY_IS_UNSAFE, skipReasonSql } from './selection';

/** Runs that a preview has the same things to say about. */
export interface RunGroup {
  workflow: string;
  version: number;
  skipReason: SkipReason | null;
  effect: Effect | null;
  sent: boolean | null;
  retryIsUnsafe: boolean | null;
  failedVertices: string[] | null;
  writes: string[] | null;
  undoable: string[] | null;
  undoUncertain: boolean | null;
  count: number;
}

/** `refused` are the runs for which Start over has no input, which SQL cannot tell. */
function reasonSql(request: RecoveryRequest, refused: string[], values: unknown[]): string {
  return `coalesce(${skipReasonSql(request, values)},
    case when r.id = any(${bind(values, refused)}::uuid[]) then 'invalid_input' end)`;
}

export function groupChosenRuns(sql: Sql, request: RecoveryRequest, refused: string[]): Promise<RunGroup[]> {
  const values: unknown[] = [];
  const columns = `r.workflow, r.version, ${reasonSql(request, refused, values)} as "skipReason", r.effect, r.sent,
    ${RETRY_IS_UNSAFE} as "retryIsUnsafe", r.failed_vertices as "failedVertices", r.writes, r.undoable,
    r.undo_uncertain as "undoUncertain"`;
  const keys = `workflow, version, "skipReason", effect, sent, "retryIsUnsafe", "failedVertices", writes, undoable,
    "undoUncertain"`;
  return sql.query(
    `select ${keys}, count(*) from ${chosenRunsSql(request, columns, values)} c group by ${keys}`,
    values,
  );
}

export function listSkippedRuns(sql: Sql, request: RecoveryRequest, refused: string[], limit: number) {
  const values: unknown[] = [];
  const chosen = chosenRunsSql(request, `${reasonSql(request, refused, values)} as reason`, values);
  return sql.query<{ id: string; reason: SkipReason }>(
    `select id, reason from ${chosen} c where reason is not null limit ${limit}`,
    values,
  );
}

export function listEligibleRuns(sql: Sql, request: RecoveryRequest, limit: number) {
  const values: unknown[] = [];
  const chosen = chosenRunsSql(request, `r.workflow, ${skipReasonSql(request, values)} as reason`, values);
  return sql.query<{ id: string; workflow: string }>(
    `select id, workflow from ${chosen} c where reason is null order by id limit ${limit}`,
    values,
  );
}

export async function listChosenWorkflows(sql: Sql, request: RecoveryRequest): Promise<string[]> {
  const values: unknown[] = [];
  const chosen = chosenRunsSql(request, 'r.workflow', values);
  const rows = await sql.query<{ workflow: string }>(`select distinct workflow from ${chosen} c`, values);
  return rows.map(({ workflow }) => workflow);
}

export function readVersionStandings(sql: Sql, workflows: string[]) {
  return sql.query<{ workflow: string; liveVersion: number; rolledBack: number[] }>(
    `select w.name as workflow, w.live_version as "liveVersion",
       array(select version from workflow_version v where v.workflow = w.name and v.rolled_back) as "rolledBack"
     from workflow w where w.name = any($1)`,
    [workflows],
  );
}
