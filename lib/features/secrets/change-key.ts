import { Problem } from '@/lib/core/problem';
import type { Database, Sql } from '@/lib/db/database';
import { addDataKey, dataKeySealName } from '@/lib/engine/vault/data-keys';
import { seal, unseal } from '@/lib/engine/vault/seal';
import { channelSealName } from '@/lib/features/alerts';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import { forgetFingerprints } from '@/lib/features/batch-files';
import { lockOutWorkersIfNoneIsAlive, rewriteSealed } from './queries';

/** No secret can have this name. */
export const KEY_CHECK = 'key check';

export const keyCheckOf = (key: Buffer) => seal(key, KEY_CHECK, KEY_CHECK);

async function deleteUnreadable({ prisma }: Sql, newDataKeyId: number) {
  const secrets = (await prisma.secret.findMany()).map(({ name }) => name);
  const alertChannels = (await prisma.alertChannel.findMany()).map(({ name }) => name);
  await prisma.secret.deleteMany();
  await prisma.alertChannel.deleteMany();
  await prisma.dataKey.deleteMany({ where: { id: { lt: newDataKeyId } } });
  return { secrets, alertChannels };
}

/** Seals everything anew. Without `oldKey`, what it sealed cannot be read and is deleted: the result names it. */
export function changeKey(db: Database, oldKey: Buffer | undefined, newKey: Buffer) {
  return db.transaction(async (sql) => {
    if (!(await lockOutWorkersIfNoneIsAlive(sql))) {
      throw new Problem(409, 'Stop every server and worker first. One that was killed counts for 10 s more');
    }
    if (oldKey) {
      const reseal = (name: string, sealed: string) => seal(newKey, name, unseal(oldKey, name, sealed));
      await rewriteSealed(sql, 'secret', reseal);
      await rewriteSealed(sql, 'alert_channel', (id, sealed) => reseal(channelSealName(id), sealed));
      await rewriteSealed(sql, 'data_key', (id, sealed) => reseal(dataKeySealName(id), sealed));
      await rewriteSealed(sql, 'idempotency_key', (id, sealed) => {
        try {
          return reseal(id, sealed);
        } catch {
          // It was sealed under a key that was lost earlier. Even unreadable, it keeps its request from running twice.
          return sealed;
        }
      });
    }
    // Whoever has the old key and an old backup has the old data keys, so nothing new is sealed under those.
    const dataKeyId = ((await sql.prisma.dataKey.findFirst({ orderBy: { id: 'desc' } }))?.id ?? 0) + 1;
    await addDataKey(sql, newKey, dataKeyId);
    await forgetFingerprints(sql);
    const deleted = oldKey ? { secrets: [], alertChannels: [] } : await deleteUnreadable(sql, dataKeyId);
    await sql.prisma.installation.updateMany({ data: { keyCheck: keyCheckOf(newKey) } });
    await recordAudit(sql, {
      actor: ACTORS.commandLine,
      action: 'secret_key.change',
      subject: 'secret key',
      detail: { deleted },
    });
    return deleted;
  });
}
