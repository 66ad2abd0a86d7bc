import { clock } from '@/lib/core/clock';
import { resumeRuns } from '@/lib/db/engine/mail';
import { skipOvertakenItems } from '@/lib/db/recoveries/overtaken';
import { lockUnblockedParents } from '@/lib/db/tree/unblocked-parents';
import type { Chore } from './chore';

/** Lets a loop's parent go on once its last failed child has been recovered. */
export const resumeParents: Chore = {
  name: 'resume-parents',
  everyMs: 1000,
  sign: 'failedLoops',
  async run({ db, engine }) {
    const resumed = await db.transaction(async (sql) => {
      const ids = await lockUnblockedParents(sql);
      if (ids.length === 0) return 0;
      await resumeRuns(sql, ids, { type: 'retry', at: clock.now(), allowRepeat: false });
      await skipOvertakenItems(sql, ids);
      return ids.length;
    });
    if (resumed > 0) engine.wake();
  },
};
