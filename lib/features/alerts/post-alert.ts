import { Webhook } from 'standardwebhooks';
import { alertBody, type Alert } from '@/lib/core/alert';
import type { SendFailure } from '@/lib/core/call';
import { clock } from '@/lib/core/clock';
import { seal, unseal } from '@/lib/engine/vault/seal';
import { readConsoleUrl } from '@/lib/features/access';
import type { Context } from '@/lib/features/context';
import { interruption, refusal } from '@/lib/http/classify';
import { exchange } from '@/lib/http/exchange';
import { recordAttempt, type ChannelRow } from './queries';

const TIMEOUT_MS = 10_000;

interface Target {
  url: string;
  secret: string | null;
}

export const channelSealName = (channelId: string) => `alert channel ${channelId}`;

export const sealTarget = (key: Buffer, channelId: string, target: Target) =>
  seal(key, channelSealName(channelId), JSON.stringify(target));

interface Message {
  id: string;
  alert: Alert;
  at: Date;
}

async function send(
  { db, secretKey }: Context,
  channel: ChannelRow,
  { id, alert, at }: Message,
): Promise<SendFailure | undefined> {
  const { url, secret } = JSON.parse(
    unseal(secretKey, channelSealName(channel.id), channel.sealed),
  ) as Target;
  const body = JSON.stringify(alertBody(alert, channel.format, await readConsoleUrl(db), at));
  const now = new Date(clock.now());
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'Seawall',
    ...(secret && {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(secret).sign(id, now, body),
    }),
  };
  const { origin, pathname, search } = new URL(url);
  const request = { origin, path: pathname + search, method: 'POST', body, publicOnly: false };
  const answer = await exchange({ ...request, headers: Object.entries(headers).flat() }, TIMEOUT_MS, true);

  const { status, sent, error = '' } = answer;
  if (status === 0) return interruption(error, sent ? 'unknown' : 'none', channel.host, TIMEOUT_MS);
  return status < 300
    ? undefined
    : refusal({ status, headers: answer.headers, body: null }, channel.host, clock.now());
}

/** Sends once, and records the result on the channel. A failure's message names the host and no more of the URL. */
export async function postAlert(context: Context, channel: ChannelRow, message: Message) {
  const failure = await send(context, channel, message);
  await recordAttempt(context.db, channel.id, failure?.message);
  return failure;
}
