import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import type { Effect, FailureKind } from '@/lib/core/failure';
import type { SkipReason } from '@/lib/core/recovery';
import type { Phase } from '@/lib/core/run-actions';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { chosenRunsSql, reachedRunsSql } from './selection';
import { RETRY_IS_UNSAFE } from './skip-rules';

/** Runs that a preview has the same things to say about. */
export interface RunGroup {
  workflow: string;
  version: number;
  skipReason: SkipReason | null;
  phase: Phase;
  isRunning: boolean;
  kind: FailureKind | null;
  effect: Effect | null;
  sent: boolean | null;
  retryIsUnsafe: boolean | null;
  failedVertices: string[] | null;
  writes: string[] | null;
  undoable: string[] | null;
  undoUncertain: boolean | null;
  restored: boolean | null;
  count: number;
  /** Those that have a parent. */
  children: number;
  /** Up to SAMPLED_RUNS of them. */
  sampleIds: string[];
}

const SAMPLED_RUNS = 1000;

/** `refused` are the runs for which Start over has no input, which SQL cannot tell. */
function reasonSql(refused: string[], values: unknown[]): string {
  return `coalesce(r.skip_reason, case when r.id = any(${bind(values, refused)}::uuid[]) then 'invalid_input' end)`;
}

export function groupChosenRuns(sql: Sql, request: RecoveryRequest, refused: string[]): Promise<RunGroup[]> {
  const values: unknown[] = [];
  const keys = [
    'workflow',
    'version',
    `${reasonSql(refused, values)} as "skipReason"`,
    'phase',
    `status = 'RUNNING' as "isRunning"`,
    'kind',
    'effect',
    'sent',
    `${RETRY_IS_UNSAFE} as "retryIsUnsafe"`,
    'failed_vertices as "failedVertices"',
    'writes',
    'undoable',
    'undo_uncertain as "undoUncertain"',
    'restored',
  ];
  return sql.query(
    `select ${keys.join()}, count(*), count(parent_id) as children, (array_agg(id))[:${SAMPLED_RUNS}] as "sampleIds"
     from ${reachedRunsSql(request, values)} r group by ${keys.map((_, index) => index + 1).join()}`,
    values,
  );
}

export function listSkippedRuns(sql: Sql, request: RecoveryRequest, refused: string[], limit: number) {
  const values: unknown[] = [];
  const reason = reasonSql(refused, values);
  return sql.query<{ id: string; reason: SkipReason }>(
    `select id, ${reason} as reason from ${reachedRunsSql(request, values)} r
     where ${reason} is not null limit ${limit}`,
    values,
  );
}

export function listEligibleRuns(sql: Sql, request: RecoveryRequest, limit: number) {
  const values: unknown[] = [];
  return sql.query<{ id: string; workflow: string }>(
    `select id, workflow from ${chosenRunsSql(request, values)} r where skip_reason is null order by id limit ${limit}`,
    values,
  );
}

export async function listChosenWorkflows(sql: Sql, request: RecoveryRequest): Promise<string[]> {
  const values: unknown[] = [];
  const rows = await sql.query<{ workflow: string }>(
    `select distinct workflow from ${chosenRunsSql(request, values)} r`,
    values,
  );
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
