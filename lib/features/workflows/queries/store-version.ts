import { type Json, stringifyJson } from '@/lib/core/json';
import type { Sql } from '@/lib/db/database';

export interface NewVersion {
  name: string;
  definition: Json;
  source: string;
  actor: string;
}

/** Answers with its number. A workflow's first version is live at once; a later one gets no traffic. */
export async function storeVersion(
  sql: Sql,
  { name, definition, source, actor }: NewVersion,
): Promise<number> {
  const [stored] = await sql.query<{ version: number }>(
    `with numbered as (
       insert into workflow as w (name, latest_version, live_version) values ($1, 1, 1)
       on conflict (name) do update set latest_version = w.latest_version + 1 returning latest_version
     )
     insert into workflow_version (workflow, version, definition, source, published_by)
     select $1, latest_version, $2, $3, $4 from numbered returning version`,
    [name, stringifyJson(definition), source, actor],
  );
  if (!stored) throw new Error('The version was not stored');
  return stored.version;
}
