import { open } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { plural } from '@/lib/core/words';
import type { DatabaseOptions } from '@/lib/db/connect';
import type { Database } from '@/lib/db/database';
import { requireCluster } from '@/lib/db/embedded/layout';
import type { OnProgress } from '@/lib/features/backup/format';
import type { Loaded } from '@/lib/features/backup/queries/load';
import { readConfig } from '@/lib/server/config';
import { filled, readSecret } from '../arguments';
import { CliError } from '../exit';
import { note, printResult, showProgress } from '../output';

/** A command fails when PostgreSQL is down, where a server would wait. */
function readDatabase(): DatabaseOptions {
  const { databaseUrl, dataDir } = readConfig(process.env);
  return { databaseUrl, dataDir, wait: false };
}

/** A mistyped data folder is refused, not created. */
async function withDatabase<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
  const { openDatabase } = await import('@/lib/db/open-database');
  const options = readDatabase();
  if (!options.databaseUrl) requireCluster(options.dataDir);
  const db = await openDatabase(options);
  return work(db).finally(() => db.close());
}

const onProgress: OnProgress = (table, rows) => showProgress(`${table}: ${plural(rows, 'row')}`);

function reportLoaded(loaded: Loaded, summary: string): void {
  if (loaded.skippedTables.length)
    note(`Left out, as they are not Seawall's: ${loaded.skippedTables.join(', ')}`);
  printResult(loaded, summary);
}

const KEY = 'SEAWALL_SECRET_KEY, or secret.key in the data folder';

export function addDatabaseCommands(program: Command): void {
  program.commandsGroup('The database (these read DATABASE_URL and SEAWALL_DATA_DIR):');

  program
    .command('backup')
    .description('write everything but the secret key to a file; servers may keep running')
    .argument('<file>', 'or - for standard output', filled)
    .action(async (file: string) => {
      const { backUpToFile, backUpToStream } = await import('@/lib/features/backup/back-up');
      if (file === '-') {
        if (process.stdout.isTTY) throw new CliError('A backup is binary. Send it to a file or a pipe.');
        return backUpToStream(readDatabase(), () => process.stdout, onProgress);
      }
      await backUpToFile(readDatabase(), file, onProgress);
      printResult(
        { file },
        `Wrote ${file}. It is of no use without the secret key, so keep that too: ${KEY}.`,
      );
    });

  program
    .command('restore')
    .description('fill an empty database from a backup')
    .argument('<file>', 'or - for standard input', filled)
    .addOption(
      new Option('--unfinished <choice>', 'for runs that were under way at the backup').choices([
        'resume',
        'cancel',
      ]),
    )
    .action(async (file: string, { unfinished }: { unfinished?: 'resume' | 'cancel' }) => {
      const { restore } = await import('@/lib/features/backup/restore');
      const input = file === '-' ? process.stdin : (await open(file)).createReadStream();
      const loaded = await restore(readDatabase(), input, { unfinished, onProgress });
      reportLoaded(
        loaded,
        `Restored ${plural(loaded.runs, 'run')} as of ${loaded.takenAt}. Start with the original secret key: ${KEY}.`,
      );
    });

  program
    .command('move')
    .description('move the embedded database into the empty PostgreSQL at DATABASE_URL')
    .action(async () => {
      const { moveToPostgres } = await import('@/lib/features/backup/move');
      const loaded = await moveToPostgres(readDatabase(), onProgress);
      reportLoaded(
        loaded,
        `Moved ${plural(loaded.runs, 'run')}. Start with DATABASE_URL set, and the same secret key.`,
      );
    });

  program
    .command('recover-admin')
    .description('make an address an admin, and print a link to choose its password')
    .argument('<email>')
    .action(async (email: string) => {
      const { recoverAdmin } = await import('@/lib/features/access/links');
      const link = await withDatabase((db) => recoverAdmin({ db }, email));
      printResult(
        { link },
        `While Seawall is running, this link sets the password of ${email}, once:\n\n  ${link}`,
      );
    });

  program
    .command('change-key')
    .description('encrypt the secrets under a new key, read from standard input; stop every server first')
    .option(
      '--lost',
      'the present key is gone: delete the secrets, the alert channels and the originals of masked values',
    )
    .action(async ({ lost }: { lost?: boolean }) => {
      const { changeSecretKey } = await import('@/lib/features/secrets/secret-key');
      const newKey = await readSecret();
      const deleted = await withDatabase((db) => changeSecretKey(db, readConfig(process.env), newKey, lost));
      const lines = [
        ...deleted.secrets.map((name) => `Deleted the secret ${name}`),
        ...deleted.alertChannels.map((name) => `Deleted the alert channel ${name}`),
      ];
      printResult(deleted, [...lines, 'Start with the new key as SEAWALL_SECRET_KEY'].join('\n'));
    });
}
