import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { clock } from '@/lib/core/clock';
import { idsOf } from '@/lib/core/id';
import { resumeRuns } from '@/lib/engine/mail/post';
import type { ActionRules, RunGroup } from './action';
import { NOT_RESUMABLE, remainingSteps, RETRY_IS_UNSAFE } from './shared-rules';

function repeatedWrites({ restored, retryIsUnsafe, failedVertices, writes }: RunGroup): string[] | null {
  if (restored) return writes;
  const failed = retryIsUnsafe ? (failedVertices ?? []) : [];
  // A failed undo call is not among a run's `writes`.
  const failedWrites = failed.filter((name) => writes?.includes(name));
  return failedWrites.length > 0 ? failedWrites : failed;
}

/** The same run sends its failed steps again. A run whose undo failed goes on with that undo. */
export const retry = ({ allowRepeat }: RecoveryRequest): ActionRules => ({
  skips: [...NOT_RESUMABLE, { reason: 'could_repeat_write', when: RETRY_IS_UNSAFE, unless: allowRepeat }],
  bringsFailedChildren: true,
  waitsForChildren: true,
  apply: ({ sql }, runs) => resumeRuns(sql, idsOf(runs), { type: 'retry', at: clock.now(), allowRepeat }),
  sends: true,
  curesIncident: true,
  preview: { dueSteps: remainingSteps, repeatedWrites },
});
