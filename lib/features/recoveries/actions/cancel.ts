import { clock } from '@/lib/core/clock';
import { idsOf } from '@/lib/core/id';
import { postCancels } from '@/lib/engine/mail/post';
import { abandonDescendants, abandonRuns } from '@/lib/engine/tree/abandon';
import { HAS_CHILDREN, unwanted } from '@/lib/engine/tree/conditions';
import type { ActionRules } from './action';
import { parentsAmong } from './shared-rules';

/** Nothing more is sent. The run ends once its calls in flight have been recorded. */
export const cancel = (): ActionRules => ({
  skips: [{ reason: 'already_handled', when: unwanted('r') }],
  abandons: { when: HAS_CHILDREN },
  isUrgent: true,
  async apply({ sql, recoveryId }, runs) {
    await abandonDescendants(sql, recoveryId, parentsAmong(runs));
    await abandonRuns(sql, idsOf(runs));
    await postCancels(sql, idsOf(runs), { type: 'cancel', at: clock.now() });
  },
  sends: false,
});
