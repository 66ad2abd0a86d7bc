import pg from 'pg';
import type { Seawall } from './seawall';

/** Looks behind the API, for what only PostgreSQL can say. */
export async function queryDatabase<Row>({ databaseUrl }: Seawall, text: string): Promise<Row[]> {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  try {
    return (await client.query(text)).rows as Row[];
  } finally {
    await client.end();
  }
}

/** None for the embedded database, which is a thread of the server. */
export async function databasePids(seawall: Seawall): Promise<number[]> {
  if (!seawall.databaseUrl) return [];
  const rows = await queryDatabase<{ pid: number }>(seawall, 'select pid from pg_stat_activity');
  return rows.map(({ pid }) => pid);
}
