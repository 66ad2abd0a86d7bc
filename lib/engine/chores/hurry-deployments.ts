import { moveDeployRunsAhead } from '@/lib/db/deploy/deployments';
import type { Chore } from './chore';

/** A deployment's run must not wait its turn behind the backlog of runs that it is there to judge. */
export const hurryDeployments: Chore = {
  name: 'hurry-deployments',
  everyMs: 500,
  sign: 'activeDeployments',
  async run({ db, engine }) {
    if (await moveDeployRunsAhead(db)) engine.wake();
  },
};
