import type { Sql } from '@/lib/db/database';

export interface StoredWorkflow {
  name: string;
  latestVersion: number;
  latestRolledBack: boolean;
  liveVersion: number;
}

const SELECT = `
  select name, latest_version as "latestVersion", live_version as "liveVersion",
    (select rolled_back from workflow_version where workflow = name and version = latest_version) as "latestRolledBack"
  from workflow`;

export async function selectWorkflow(sql: Sql, name: string): Promise<StoredWorkflow | undefined> {
  return (await sql.query<StoredWorkflow>(`${SELECT} where name = $1`, [name]))[0];
}

export function selectWorkflows(
  sql: Sql,
  page: { except: string; limit: number; cursor?: string; q?: string },
) {
  return sql.query<StoredWorkflow>(
    `${SELECT} where name <> $1 and name > $3 and strpos(lower(name), lower($4)) > 0 order by name limit $2`,
    [page.except, page.limit, page.cursor ?? '', page.q ?? ''],
  );
}
