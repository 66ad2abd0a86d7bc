import { getHealth, getMetrics } from '@/lib/contracts/service';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { handle } from '@/lib/features/endpoint';
import { readInstallation } from '@/lib/features/installation';
import { renderMetrics } from './metrics';

const HEALTH_DEADLINE_MS = 3000;

export const serviceRoutes = [
  handle(getHealth, async ({ context: { db, engine } }) => {
    const answered = await Promise.race([
      readInstallation(db).catch(() => undefined),
      new Promise<void>((giveUp) => clock.setTimeout(giveUp, HEALTH_DEADLINE_MS).unref()),
    ]);
    if (!answered) throw new Problem(503, 'The database is not answering');
    const trouble = engine.trouble();
    if (trouble) throw new Problem(503, trouble);
    return { status: 'ok' as const };
  }),

  handle(getMetrics, ({ context }) => renderMetrics(context)),
];
