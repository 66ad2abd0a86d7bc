import type { Context } from '@/lib/features/context';
import { listOutdated, replaceSchedulesIfOutdated } from './queries';

/** Makes the stored schedules those of the live versions, however a version came to be live. */
export async function syncSchedules({ db, catalog, log }: Context, workflow?: string): Promise<void> {
  for (const live of await listOutdated(db, workflow)) {
    try {
      const { triggers } = await catalog.graph(live.workflow, live.version);
      const schedules = [...triggers].flatMap(([name, trigger]) =>
        trigger.type === 'cron'
          ? {
              name,
              timing: `${trigger.cron} ${trigger.timezone}${trigger.days === 'both' ? ' both' : ''}`,
              nextAt: trigger.schedule.nextAfter(live.now),
            }
          : [],
      );
      await replaceSchedulesIfOutdated(db, live, schedules);
    } catch (error) {
      log.warn({ err: error, workflow: live.workflow }, 'its schedules could not be updated');
    }
  }
}
