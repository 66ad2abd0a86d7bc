import { randomBytes, randomUUID } from 'node:crypto';
import type { AlertChannel, AlertChannelRequest } from '@/lib/contracts/alerts';
import type { Alert } from '@/lib/core/alert';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';
import { postAlert, sealTarget } from './post-alert';

const noSuchChannel = (id: string) => new Problem(404, `There is no alert channel with the id ${id}`);

export async function listChannels({ db }: Context): Promise<AlertChannel[]> {
  const channels = await db.prisma.alertChannel.findMany({
    omit: { sealed: true },
    orderBy: { name: 'asc' },
  });
  return channels.map(withIsoTimes);
}

export function addChannel(
  { db, secretKey }: Context,
  { name, format, url }: AlertChannelRequest,
  actor: string,
) {
  const id = randomUUID();
  const { host } = new URL(url);
  const secret = format === 'webhook' ? `whsec_${randomBytes(32).toString('base64')}` : null;
  return db.transaction(async (sql) => {
    const sealed = sealTarget(secretKey, id, { url, secret });
    const data = { id, name, format, host, sealed, createdAt: new Date(clock.now()) };
    const { count } = await sql.prisma.alertChannel.createMany({ data, skipDuplicates: true });
    if (count === 0) throw Problem.of([{ path: 'name', message: 'is taken by another channel' }], 409);
    await recordAudit(sql, { actor, action: 'alert_channel.add', subject: name, detail: { format, host } });
    return { id, secret };
  });
}

export async function removeChannel({ db }: Context, id: string, actor: string): Promise<void> {
  await db.transaction(async (sql) => {
    const channel = await sql.prisma.alertChannel.findUnique({ where: { id } });
    const { count } = await sql.prisma.alertChannel.deleteMany({ where: { id } });
    if (!channel || count === 0) throw noSuchChannel(id);
    await recordAudit(sql, { actor, action: 'alert_channel.remove', subject: channel.name });
  });
}

export async function testChannel(context: Context, id: string, actor: string): Promise<void> {
  const channel = await context.db.prisma.alertChannel.findUnique({ where: { id } });
  if (!channel) throw noSuchChannel(id);
  const text = `A test from ${actor}. Seawall's alerts will arrive here.`;
  const alert: Alert = { type: 'test', text, path: '/settings/alerts', data: {} };
  await context.idempotency?.claim();
  const failure = await postAlert(context, channel, { id: randomUUID(), alert, at: new Date(clock.now()) });
  if (failure) throw new Problem(502, `The test was not delivered: ${failure.message}`);
}
