import type { Database } from '@/lib/db/database';
import { claimRoutine } from './claims/claim';
import { loadRunsRoutine } from './claims/load-runs';
import { commitRoutines } from './commits/commit';
import { insertRunsRoutine } from './commits/insert-runs';
import { workerRoutines } from './leases/workers';

export async function installEngineRoutines(db: Database): Promise<void> {
  const routines = [...commitRoutines, insertRunsRoutine, claimRoutine, loadRunsRoutine, ...workerRoutines];
  for (const each of routines) await each.install(db);
}
