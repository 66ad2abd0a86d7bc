import type { DeploymentStatus, Plan } from '@/lib/core/deploy/plan';
import type { Sql } from '@/lib/db/database';
import type { Progress } from '../progress';

export interface StoredDeployment {
  id: string;
  runId: string;
  workflow: string;
  version: number;
  previousVersion: number;
  status: DeploymentStatus;
  reason: string;
  plan: Plan;
  progress: Progress;
  actor: string;
  createdAt: Date;
  endedAt: Date | null;
  /** Who paused it and why, while it is paused. */
  pausedReason: string | null;
  /** When its stages ended, for as long as runs that started before then are still to be counted. */
  countingUntil: Date | null;
  /** Whether no deployment of its workflow has begun since. */
  isNewest: boolean;
}

const SELECT = `
  select id, run_id as "runId", workflow, version, previous_version as "previousVersion", status, reason, plan,
    progress, actor, created_at as "createdAt", ended_at as "endedAt", paused_reason as "pausedReason",
    counting_until as "countingUntil",
    not exists (select from deployment later where later.workflow = d.workflow and later.id > d.id) as "isNewest"
  from deployment d`;

export async function selectDeployment(sql: Sql, id: string): Promise<StoredDeployment | undefined> {
  return (await sql.query<StoredDeployment>(`${SELECT} where id = $1`, [id]))[0];
}

export function selectDeployments(sql: Sql, workflow: string, limit: number, before?: string) {
  return sql.query<StoredDeployment>(
    `${SELECT} where workflow = $1 and ($3::uuid is null or id < $3) order by id desc limit $2`,
    [workflow, limit, before],
  );
}

export function selectNewestDeployments(sql: Sql, workflows: string[]) {
  return sql.query<StoredDeployment>(
    `select newest.* from unnest($1::text[]) name,
     lateral (${SELECT} where workflow = name order by id desc limit 1) newest`,
    [workflows],
  );
}

export async function selectIdsStillCounting(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ id: string }>('select id from deployment where counting_until is not null');
  return rows.map(({ id }) => id);
}

/**
 * Puts everything that deploys one workflow in turn, until the transaction ends. It is not a row lock, which
 * would make every look write to disk.
 */
export async function lockDeployments(sql: Sql, of: { workflow: string } | { id: string }): Promise<void> {
  const workflow = 'id' in of ? '(select workflow from deployment where id = $1)' : '$1';
  await sql.query(`select pg_advisory_xact_lock(7306, hashtext(${workflow}))`, Object.values(of));
}

export async function insertDeployment(sql: Sql, deployment: StoredDeployment): Promise<void> {
  const { id, runId, workflow, version, previousVersion, status, reason, plan, progress, actor } = deployment;
  await sql.query(
    `insert into deployment
       (id, run_id, workflow, version, previous_version, status, reason, plan, progress, actor, created_at, ended_at)
     values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
    [
      id,
      runId,
      workflow,
      version,
      previousVersion,
      status,
      reason,
      plan,
      progress,
      actor,
      deployment.createdAt,
      deployment.endedAt,
    ],
  );
}

export async function updateDeployment(
  sql: Sql,
  { id, status, reason, progress, endedAt, pausedReason, countingUntil }: StoredDeployment,
) {
  await sql.query(
    `update deployment set status = $2, reason = $3, progress = $4, ended_at = $5, paused_reason = $6,
       counting_until = $7
     where id = $1`,
    [id, status, reason, progress, endedAt, pausedReason, countingUntil],
  );
}

/** Moves the active deployments' runs that are due to the front of the queue. Says whether there were any. */
export async function moveDeployRunsAhead(sql: Sql): Promise<boolean> {
  const moved = await sql.query(
    `update live_run set wake_at = 'epoch' where run_id = any(array(
       select l.run_id from deployment d, lateral (
         select run_id from live_run where run_id = d.run_id and wake_at > 'epoch' and wake_at <= now()
         for update skip locked) l
       where d.ended_at is null))
     returning run_id`,
  );
  return moved.length > 0;
}
