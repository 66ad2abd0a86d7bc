import { Problem } from '@/lib/core/problem';
import { type DatabaseOptions, inLongTransaction } from '@/lib/db/connect';
import { markMoved, requireCluster } from '@/lib/db/embedded/layout';
import type { OnProgress } from './format';
import { dump } from './queries/dump';
import { load, type Loaded } from './queries/load';

/** From the embedded database in `dataDir`, which no server may have open, to the empty one at `databaseUrl`. */
export async function moveToPostgres(options: DatabaseOptions, onProgress?: OnProgress): Promise<Loaded> {
  if (!options.databaseUrl) throw new Problem(400, 'Set DATABASE_URL to the PostgreSQL database to move to.');
  requireCluster(options.dataDir);
  return inLongTransaction({ ...options, databaseUrl: undefined }, async (source) => {
    const loaded = await inLongTransaction(options, (target) => load(target, dump(source), onProgress));
    await markMoved(options.dataDir);
    return loaded;
  });
}
