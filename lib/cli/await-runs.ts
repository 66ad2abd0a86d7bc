import { countRuns } from '@/lib/contracts/monitor';
import { formatCount, plural } from '@/lib/core/words';
import { api, follow } from './api';

/** The ids go in a URL, which proxies commonly limit to 8 KiB. */
const IDS_PER_FILTER = 100;

/** Waits until the runs have ended, and returns how many succeeded. */
export async function awaitRuns(ids: string[]): Promise<number> {
  let succeeded = 0;
  for (let done = 0; done < ids.length; done += IDS_PER_FILTER) {
    const id = ids.slice(done, done + IDS_PER_FILTER);
    const counts = await follow(
      () => api(countRuns, { query: { id } }),
      ({ RUNNING }) =>
        RUNNING > 0 && `${formatCount(done + id.length - RUNNING)} of ${plural(ids.length, 'run')} ended`,
    );
    succeeded += counts.SUCCEEDED;
  }
  return succeeded;
}
