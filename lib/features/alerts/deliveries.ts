import type { AlertDelivery } from '@/lib/contracts/alerts';
import type { Alert } from '@/lib/core/alert';
import { clock } from '@/lib/core/clock';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';
import { postAlert } from './post-alert';
import { claimDeliveries, type ClaimedDelivery } from './queries';

/** Counted from when the alert arose, so a channel that is down cannot build a queue that never drains. */
const GIVE_UP_MS = 60 * 60_000;
const LONGEST_WAIT_SECONDS = 300;

/** Each claim counts an attempt, so a changed count means that another worker has claimed the delivery since. */
async function settleIfStillMine(
  { db }: Context,
  { id, attempts }: ClaimedDelivery,
  status: AlertDelivery['status'],
  error: string | null = null,
  waitSeconds = 0,
) {
  const dueAt = new Date(clock.now() + waitSeconds * 1000);
  await db.prisma.alertDelivery.updateMany({ where: { id, attempts }, data: { status, error, dueAt } });
}

async function attempt(context: Context, delivery: ClaimedDelivery): Promise<void> {
  const { messageId: id, channel, attempts, createdAt: at } = delivery;
  const failure = await postAlert(context, channel, { id, alert: JSON.parse(delivery.alert) as Alert, at });
  if (!failure) return settleIfStillMine(context, delivery, 'DELIVERED');

  const { message: error, transient, retryAfterMs = 0 } = failure;
  const status = transient && clock.now() - at.getTime() < GIVE_UP_MS ? 'PENDING' : 'FAILED';
  const waitSeconds = Math.min(Math.max(2 ** (attempts - 1), retryAfterMs / 1000), LONGEST_WAIT_SECONDS);
  context.log.warn({ channel: channel.name, error, attempts, status }, 'alert not delivered');
  await settleIfStillMine(context, delivery, status, error, waitSeconds);
}

/** At most one alert for each channel. */
export async function deliverAlerts(context: Context): Promise<void> {
  await Promise.all((await claimDeliveries(context.db)).map((delivery) => attempt(context, delivery)));
}

export async function listDeliveries({ db }: Context): Promise<AlertDelivery[]> {
  const newest = await db.prisma.alertDelivery.findMany({
    include: { channel: { select: { name: true } } },
    orderBy: { id: 'desc' },
    take: 50,
  });
  // The channel is read by a second statement, and may have been removed in between.
  return newest
    .filter(({ channel }) => channel)
    .map(({ messageId: id, channel, alert, status, attempts, error, createdAt }) => {
      const { type, text } = JSON.parse(alert) as Alert;
      return withIsoTimes({ id, channel: channel.name, status, attempts, error, type, text, createdAt });
    });
}
