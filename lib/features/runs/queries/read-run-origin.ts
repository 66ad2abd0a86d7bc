import type { Sql } from '@/lib/db/database';
import { ORIGIN_COLUMNS, type RunOrigin } from '@/lib/engine/claims/load-runs';

export async function readRunOrigin(sql: Sql, id: string): Promise<RunOrigin | undefined> {
  const [run] = await sql.query<RunOrigin>(`select ${ORIGIN_COLUMNS} from run r where id = $1`, [id]);
  return run;
}
