import type { Plan } from '@/lib/core/deploy/plan';
import type { Sql } from '@/lib/db/database';
import type { Row } from '@/lib/db/prisma';
import type { Progress } from '../progress';

export interface StoredDeployment extends Omit<Row<'deployment'>, 'plan' | 'progress'> {
  plan: Plan;
  progress: Progress;
  /** Whether no deployment of its workflow has begun since. */
  isNewest: boolean;
}

const toStored = (row: Row<'deployment'>, isNewest: boolean) =>
  ({ ...row, isNewest }) as unknown as StoredDeployment;

/** The id of each workflow's newest deployment. Prisma's `distinct` would read all of them. */
async function selectNewestIds(sql: Sql, workflows: string[]): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `select id from unnest($1::text[]) name,
     lateral (select id from deployment where workflow = name order by id desc limit 1) newest`,
    [workflows],
  );
  return rows.map(({ id }) => id);
}

export async function selectDeployment(sql: Sql, id: string): Promise<StoredDeployment | null> {
  const row = await sql.prisma.deployment.findUnique({ where: { id } });
  return row && toStored(row, (await selectNewestIds(sql, [row.workflow])).includes(row.id));
}

export async function selectDeployments(sql: Sql, workflow: string, take: number, before?: string) {
  const where = { workflow, id: { lt: before } };
  const rows = await sql.prisma.deployment.findMany({ where, orderBy: { id: 'desc' }, take });
  const [newestId] = await selectNewestIds(sql, [workflow]);
  return rows.map((row) => toStored(row, row.id === newestId));
}

export async function selectNewestDeployments(sql: Sql, workflows: string[]) {
  const where = { id: { in: await selectNewestIds(sql, workflows) } };
  return (await sql.prisma.deployment.findMany({ where })).map((row) => toStored(row, true));
}

export async function selectIdsStillCounting(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ id: string }>('select id from deployment where counting_until is not null');
  return rows.map(({ id }) => id);
}

/**
 * Serialises all changes to one workflow's deployments, until the transaction ends. The lock is advisory, because a
 * row lock would write to disk each time a deployment's evidence is checked.
 */
export async function lockDeployments(sql: Sql, of: { workflow: string } | { id: string }): Promise<void> {
  const workflow = 'id' in of ? '(select workflow from deployment where id = $1)' : '$1';
  await sql.query(`select pg_advisory_xact_lock(7306, hashtext(${workflow}))`, Object.values(of));
}

export async function insertDeployment(sql: Sql, { isNewest: _, plan, progress, ...row }: StoredDeployment) {
  await sql.prisma.deployment.createMany({
    data: { ...row, plan: plan as object, progress: progress as object },
  });
}

export async function updateDeployment(sql: Sql, deployment: StoredDeployment) {
  const { id, status, reason, progress, endedAt, pausedReason, countingUntil } = deployment;
  const data = { status, reason, progress: progress as object, endedAt, pausedReason, countingUntil };
  await sql.prisma.deployment.updateMany({ where: { id }, data });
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
