import type { AlertDelivery } from '@/lib/contracts/alerts';
import type { Alert } from '@/lib/core/alert';
import { clock } from '@/lib/core/clock';
import type { Context } from '@/lib/features/context';
import { postAlert } from './post-alert';
import {
  claimDeliveries,
  selectNewestDeliveries,
  settleDeliveryIfStillMine,
  type ClaimedDelivery,
} from './queries/deliveries';

/** Counted from when the alert arose, so a channel that is down cannot build a queue that never drains. */
const GIVE_UP_MS = 60 * 60_000;
const LONGEST_WAIT_SECONDS = 300;

async function attempt(context: Context, delivery: ClaimedDelivery): Promise<void> {
  const { messageId: id, channel, attempts, createdAt: at } = delivery;
  const failure = await postAlert(context, channel, { id, alert: JSON.parse(delivery.alert) as Alert, at });
  if (!failure) return settleDeliveryIfStillMine(context.db, delivery, { status: 'DELIVERED' });

  const { message: error, transient, retryAfterMs = 0 } = failure;
  const status = transient && clock.now() - at.getTime() < GIVE_UP_MS ? 'PENDING' : 'FAILED';
  const waitSeconds = Math.min(Math.max(2 ** (attempts - 1), retryAfterMs / 1000), LONGEST_WAIT_SECONDS);
  context.log.warn({ channel: channel.name, error, attempts, status }, 'alert not delivered');
  await settleDeliveryIfStillMine(context.db, delivery, { status, error, waitSeconds });
}

/** At most one alert for each channel. */
export async function deliverAlerts(context: Context): Promise<void> {
  await Promise.all((await claimDeliveries(context.db)).map((delivery) => attempt(context, delivery)));
}

export async function listDeliveries({ db }: Context): Promise<AlertDelivery[]> {
  return (await selectNewestDeliveries(db)).map(({ alert, createdAt, ...delivery }) => {
    const { type, text } = JSON.parse(alert) as Alert;
    return { ...delivery, type, text, createdAt: createdAt.toISOString() };
  });
}
