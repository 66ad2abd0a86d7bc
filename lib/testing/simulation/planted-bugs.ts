import { readFileSync } from 'node:fs';
import { packagePath } from '@/lib/db/package-path';
import type { Check } from './checks/check';
import { noUnexpectedError } from './checks/health';
import { previewsAreTrue } from './checks/numbers';
import { signalsAreKept } from './checks/receipts';
import { nothingUnderAbandonedRuns } from './checks/trees';
import { journalThenSend, noWriteTwice } from './checks/writes';

/** A mistake that somebody could make, as a change to the text of one file. It shows that a check can fail. */
export interface PlantedBug {
  name: string;
  file: string;
  correct: string;
  mistaken: string;
  /** The check that must notice. */
  caughtBy: Check;
}

export const PLANTED_BUGS: PlantedBug[] = [
  {
    name: 'A send leaves before its commit',
    file: 'lib/engine/commits/committer.ts',
    correct: 'const changes = this.queue.take();',
    mistaken: `const changes = this.queue.take();
      for (const { run, sends } of changes) for (const send of sends.splice(0)) void run.sends.send(send);`,
    caughtBy: journalThenSend,
  },
  {
    name: 'A commit is stored without a lease',
    file: 'lib/engine/commits/commit.ts',
    correct: 'if not found then',
    mistaken: 'if not found and exists (select from worker where id = worker_id) then',
    // The stale worker and the run's new owner collide in the journal.
    caughtBy: noUnexpectedError,
  },
  {
    name: 'A 503 is taken for "not sent"',
    file: 'lib/http/classify.ts',
    correct: 'status < 500 || refusedStatus',
    mistaken: 'status < 500 || status === 503 || refusedStatus',
    caughtBy: noWriteTwice,
  },
  {
    name: 'A send is not recalled after a cancel',
    file: 'lib/engine/commits/committer.ts',
    correct: 'change.run.noteCancel();',
    mistaken: 'void 0;',
    caughtBy: nothingUnderAbandonedRuns,
  },
  {
    name: 'A WAIT times out without reading its mail',
    file: 'lib/steps/wait.ts',
    correct: 'step.mailReadAt <= deadline',
    mistaken: 'false',
    caughtBy: signalsAreKept,
  },
  {
    name: 'A preview ignores the repeat-write guard',
    file: 'lib/features/recoveries/preview.ts',
    correct: '{ ...request, asOf }',
    mistaken: '{ ...request, asOf, allowRepeat: true }',
    caughtBy: previewsAreTrue,
  },
];

/** The text of the bug's file, with the bug in it. */
export function plant({ name, file, correct, mistaken }: PlantedBug): string {
  const parts = readFileSync(packagePath(file), 'utf8').split(correct);
  if (parts.length === 2) return parts.join(mistaken);
  throw new Error(
    `To plant "${name}", ${file} must hold \`${correct}\` once. Bring planted-bugs.ts up to date`,
  );
}
