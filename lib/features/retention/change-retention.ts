import {
  describePeriod,
  describeShortening,
  type RetentionPreview,
  type RetentionSetting,
} from '@/lib/contracts/retention';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { DAY_MS } from '@/lib/core/time-spans';
import type { Sql } from '@/lib/db/database';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { readRetention } from './queries';

const isShorter = (days: number | null, than: number | null) => (days ?? Infinity) < (than ?? Infinity);

async function store(sql: Sql, from: RetentionSetting, to: RetentionSetting, reason: string): Promise<void> {
  await sql.prisma.installation.updateMany({ data: { retentionDays: to.days, retentionSetBy: to.setBy } });
  await recordAudit(sql, {
    actor: to.setBy ?? ACTORS.seawall,
    action: 'retention.set',
    subject: describePeriod(to.days),
    reason,
    detail: { days: to.days, previousDays: from.days },
  });
}

export async function previewRetention({ db }: Pick<Context, 'db'>, days: number): Promise<RetentionPreview> {
  return {
    isShorter: isShorter(days, (await readRetention(db)).days),
    olderRuns: await db.reports.prisma.run.count({
      where: {
        status: { notIn: ['RUNNING', 'FAILED'] },
        endedAt: { lt: new Date(clock.now() - days * DAY_MS) },
      },
    }),
  };
}

export async function setRetention(
  { db }: Pick<Context, 'db'>,
  { days, allowShorter, reason }: { days: number | null; allowShorter: boolean; reason: string },
  actor: string,
): Promise<RetentionSetting> {
  const unconfirmed = days === null || allowShorter ? undefined : await previewRetention({ db }, days);
  return db.transaction(async (sql) => {
    const present = await readRetention(sql, { lock: true });
    if (unconfirmed && isShorter(days, present.days)) {
      const now = `Closed runs are now kept ${describePeriod(present.days)}.`;
      throw new Problem(409, `${now} ${describeShortening(unconfirmed)} To go ahead, set allowShorter`);
    }
    const wanted = { days, setBy: actor };
    await store(sql, present, wanted, reason);
    return wanted;
  });
}

/**
 * What a starting process does with its `SEAWALL_RETENTION_DAYS`. Keeping runs for longer loses nothing, so the
 * variable may do that until an admin has decided. It never shortens.
 */
export async function offerRetention(
  { db, log }: Pick<Context, 'db' | 'log'>,
  days: number | undefined,
): Promise<void> {
  const inForce = await db.transaction(async (sql) => {
    const present = await readRetention(sql, { lock: true });
    if (days === undefined || present.setBy !== null || !isShorter(present.days, days)) return present;
    const longer = { days, setBy: null };
    await store(sql, present, longer, 'A process started with a longer SEAWALL_RETENTION_DAYS');
    return longer;
  });
  const remedy = 'under Settings, or with `seawall retention DAYS`';
  if (inForce.days === null && inForce.setBy === null) {
    log.warn(`No run is removed until an admin sets this installation's retention, ${remedy}`);
  } else if (days !== undefined && days !== inForce.days) {
    log.warn(
      `SEAWALL_RETENTION_DAYS=${days} has no effect: this installation keeps closed runs ` +
        `${describePeriod(inForce.days)}. An admin can change that ${remedy}`,
    );
  }
}
