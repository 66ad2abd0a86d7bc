import type { Sql } from '@/lib/db/database';

export interface Routing {
  epoch: number;
  liveVersion: number;
  candidateVersion: number | null;
  candidatePercent: number;
}

interface StoredSettings {
  epoch: number;
  sealedSecrets: [name: string, sealed: string][];
  variables: [name: string, value: string][];
}

/** Reads the epoch in the same statement, as `readSettings` does, so that it matches the data. */
export async function readRouting(sql: Sql, workflow: string): Promise<Routing | undefined> {
  const [routing] = await sql.query<Routing>(
    `select c.epoch, w.live_version as "liveVersion", w.candidate_version as "candidateVersion",
       w.candidate_percent as "candidatePercent"
     from workflow w, catalog c where w.name = $1`,
    [workflow],
  );
  return routing;
}

export async function readSettings(sql: Sql): Promise<StoredSettings> {
  const [settings] = await sql.query<StoredSettings>(
    `select epoch, array(select array[name, sealed] from secret) as "sealedSecrets",
       array(select array[name, value] from variable) as variables
     from catalog`,
  );
  if (!settings) throw new Error('The catalog table is empty');
  return settings;
}

export async function readDefinitionText(sql: Sql, workflow: string, version: number) {
  const [row] = await sql.query<{ definition: string }>(
    'select definition from workflow_version where workflow = $1 and version = $2',
    [workflow, version],
  );
  return row?.definition;
}
