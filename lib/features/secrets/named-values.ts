import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import { seal } from '@/lib/engine/vault/seal';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';

type NamedValueKind = 'secret' | 'variable';

export const listSecrets = async ({ db }: Context) =>
  (await db.prisma.secret.findMany({ omit: { sealed: true }, orderBy: { name: 'asc' } })).map(withIsoTimes);

export const listVariables = async ({ db }: Context) =>
  (await db.prisma.variable.findMany({ orderBy: { name: 'asc' } })).map(withIsoTimes);

export async function setNamedValue(
  context: Context,
  kind: NamedValueKind,
  name: string,
  value: string,
  actor: string,
) {
  const isSecret = kind === 'secret';
  await context.db.transaction(async (sql) => {
    const stamped = { name, updatedBy: actor, updatedAt: new Date(clock.now()) };
    const upsertOf = <Row>(row: Row) => ({ where: { name }, create: row, update: row });
    if (isSecret)
      await sql.prisma.secret.upsert(upsertOf({ ...stamped, sealed: seal(context.secretKey, name, value) }));
    else await sql.prisma.variable.upsert(upsertOf({ ...stamped, value }));
    await recordAudit(sql, {
      actor,
      action: `${kind}.set`,
      subject: name,
      detail: isSecret ? null : { value },
    });
  });
  await context.catalog.refresh();
}

export async function removeNamedValue(context: Context, kind: NamedValueKind, name: string, actor: string) {
  await context.db.transaction(async (sql) => {
    const named = { where: { name } };
    const { count } = await (kind === 'secret'
      ? sql.prisma.secret.deleteMany(named)
      : sql.prisma.variable.deleteMany(named));
    if (count === 0) throw new Problem(404, `There is no ${kind} named ${name}`);
    await recordAudit(sql, { actor, action: `${kind}.delete`, subject: name });
  });
  await context.catalog.refresh();
}
