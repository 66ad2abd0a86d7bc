import { DEPLOYED } from '../workflows';
import type { Check } from './check';

export const routingIsNeverStale: Check = {
  name: 'A run starts on a version that is live or on trial, and stays on it',
  *judge({ runs, deploymentChanges, callsOf }) {
    function versionsAt(time: number): number[] {
      const last = deploymentChanges.findLast(({ at }) => at <= time);
      if (!last) return [1];
      if (last.status === 'PROMOTED') return [last.version];
      return last.status === 'ROLLED_BACK' ? [last.previousVersion] : [last.version, last.previousVersion];
    }

    for (const run of runs.filter(({ workflow }) => workflow === DEPLOYED)) {
      const inUse = versionsAt(run.statuses[0]!.at);
      const stray = callsOf(run).find(({ query }) => query.get('version') !== String(run.version));
      if (stray) yield `${run.id} of v${run.version} sent a call of v${stray.query.get('version')}`;
      else
        yield (
          !inUse.includes(run.version) &&
          `${run.id} started on v${run.version}, not on v${inUse.join(' or v')}`
        );
    }
  },
};
