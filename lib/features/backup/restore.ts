import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { plural } from '@/lib/core/words';
import { type DatabaseOptions, inLongTransaction } from '@/lib/db/connect';
import type { Sql } from '@/lib/db/database';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import { changeStatus, readActiveRecoveries } from '@/lib/features/recoveries';
import { forgetMissedFirings } from '@/lib/features/triggers';
import { doubtEndedRuns } from './doubt-ended-runs';
import type { OnProgress } from './format';
import { cancelUnfinishedRuns } from './queries/cancel-unfinished';
import { load, type Loaded } from './queries/load';

interface RestoreOptions {
  /** What becomes of runs that were under way at the backup. Needed if there are any. */
  unfinished?: 'resume' | 'cancel';
  onProgress?: OnProgress;
}

async function* decompress(input: Readable): AsyncGenerator<string> {
  try {
    const text = input.pipe(createGunzip()).setEncoding('utf8');
    input.on('error', (error) => text.destroy(error));
    yield* text;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_')
      ? new Problem(400, `This is not a whole Seawall backup: ${message}.`)
      : error;
  }
}

async function pauseRecoveries(sql: Sql, takenAt: string): Promise<void> {
  const pausedReason = `Restored from the backup of ${takenAt}. It may have gone on since`;
  for (const { id } of await readActiveRecoveries(sql))
    await changeStatus(sql, id, { from: ['RUNNING'], to: 'PAUSED', pausedReason });
}

/** Into an empty database, all or nothing. */
export function restore(
  target: DatabaseOptions,
  input: Readable,
  { unfinished, onProgress }: RestoreOptions = {},
): Promise<Loaded> {
  return inLongTransaction(target, async (sql) => {
    const loaded = await load(sql, decompress(input), onProgress);
    // They may have gone on after the backup, and a write must never be repeated silently.
    if (loaded.unfinishedRuns && !unfinished) {
      throw new Problem(
        409,
        `The backup of ${loaded.takenAt} holds ${plural(loaded.unfinishedRuns, 'unfinished run')}, and resuming ` +
          'would repeat any call made for them since. Choose --unfinished resume or --unfinished cancel.',
      );
    }
    if (unfinished === 'cancel') await cancelUnfinishedRuns(sql, clock.now());
    if (unfinished !== 'resume') {
      await pauseRecoveries(sql, loaded.takenAt);
      await doubtEndedRuns(sql, clock.now());
    }
    await forgetMissedFirings(sql);
    await recordAudit(sql, {
      actor: ACTORS.commandLine,
      action: 'database.restore',
      subject: loaded.takenAt,
      detail: { runs: loaded.runs, unfinishedRuns: loaded.unfinishedRuns, unfinished },
    });
    return loaded;
  });
}
