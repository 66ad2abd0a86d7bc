import { Problem } from '@/lib/core/problem';
import { seal } from '@/lib/engine/vault/seal';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import {
  deleteNamedValue,
  selectSecrets,
  selectVariables,
  upsertNamedValue,
  type NamedValueKind,
} from './queries/named-values';

const present = <Row extends { updatedAt: Date }>(row: Row) => ({
  ...row,
  updatedAt: row.updatedAt.toISOString(),
});

export const listSecrets = async ({ db }: Context) => (await selectSecrets(db)).map(present);
export const listVariables = async ({ db }: Context) => (await selectVariables(db)).map(present);

export async function setNamedValue(
  context: Context,
  kind: NamedValueKind,
  name: string,
  value: string,
  actor: string,
) {
  const isSecret = kind === 'secret';
  await context.db.transaction(async (sql) => {
    await upsertNamedValue(sql, kind, name, isSecret ? seal(context.secretKey, name, value) : value, actor);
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
    if (!(await deleteNamedValue(sql, kind, name)))
      throw new Problem(404, `There is no ${kind} named ${name}`);
    await recordAudit(sql, { actor, action: `${kind}.delete`, subject: name });
  });
  await context.catalog.refresh();
}
