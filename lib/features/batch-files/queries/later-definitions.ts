import type { Sql } from '@/lib/db/database';

/** A definition may be over 1 MiB. */
const VERSIONS_PER_PAGE = 50;

/** The next few versions after `version`, oldest first. */
export function readLaterDefinitions(sql: Sql, workflow: string, version: number) {
  return sql.query<{ version: number; definition: string }>(
    `select version, definition from workflow_version where workflow = $1 and version > $2
     order by version limit ${VERSIONS_PER_PAGE}`,
    [workflow, version],
  );
}
