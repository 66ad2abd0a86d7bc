import { z } from 'zod';
import { ALERT_FORMATS, ALERT_TYPES, DELIVERY_STATUSES } from '@/lib/core/alert';
import { displayName } from './fields';
import { byId, httpUrl, listOf, route, timestamp } from './route';

const format = z.enum(ALERT_FORMATS).describe('`webhook` is JSON signed as in Standard Webhooks');

const channel = z.object({
  id: z.string(),
  name: z.string(),
  format,
  host: z.string().describe('The rest of its URL is kept secret'),
  createdAt: timestamp,
  lastDeliveredAt: timestamp.nullable().describe('Of an alert or a test'),
  failingSince: timestamp.nullable().describe('Null unless the latest attempt failed'),
  lastError: z.string().nullable().describe('Why it did'),
});
export type AlertChannel = z.infer<typeof channel>;

const channelRequest = z.strictObject({
  name: displayName,
  format,
  url: httpUrl
    .max(2000)
    .refine((url) => !/^[^/]*\/\/[^/?#]*@/.test(url), 'must not hold a user name or password'),
});
export type AlertChannelRequest = z.output<typeof channelRequest>;

const delivery = z.object({
  id: z.string().describe('Its `webhook-id`'),
  channel: z.string(),
  type: z.enum(ALERT_TYPES),
  text: z.string(),
  status: z.enum(DELIVERY_STATUSES),
  attempts: z.number(),
  error: z.string().nullable(),
  createdAt: timestamp,
});
export type AlertDelivery = z.infer<typeof delivery>;

export const listAlertChannels = route('GET', '/alerts/channels', {
  summary: 'Where alerts go',
  access: 'viewer',
  response: listOf(channel),
});

export const createAlertChannel = route('POST', '/alerts/channels', {
  summary: 'Send alerts to a URL. The signing secret is shown this once',
  access: 'admin',
  body: channelRequest,
  status: 201,
  response: z.object({ id: z.string(), secret: z.string().nullable() }),
});

export const deleteAlertChannel = route('DELETE', '/alerts/channels/:id', {
  summary: 'Stop sending alerts to a channel',
  access: 'admin',
  params: byId,
});

export const testAlertChannel = route('POST', '/alerts/channels/:id/test', {
  summary: 'Send a test alert, once. 502 if the receiver does not take it',
  access: 'admin',
  params: byId,
});

export const listAlertDeliveries = route('GET', '/alerts/deliveries', {
  summary: 'The 50 newest alerts and what became of them',
  access: 'viewer',
  response: listOf(delivery),
});
