import { expect, test } from 'vitest';
import { listAudit } from '@/lib/contracts/audit';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTestApp } from '@/lib/testing/test-app';
import { recordAudit } from './record-audit';

const app = forThisFile(startTestApp);

test('the audit log is searched and paged newest first', async () => {
  for (const subject of ['a', 'b', 'c']) {
    const detail = { id: 9007199254740993n };
    await recordAudit(app.context.db, {
      actor: 'ops',
      action: 'recovery.retry',
      subject,
      reason: 'Störung',
      detail,
    });
  }
  await recordAudit(app.context.db, { actor: 'ops', action: 'secret.set', subject: 'KEY' });
  const first = await app.api(listAudit, { query: { q: 'STÖRUNG', limit: 2 } });
  expect(first.items).toMatchObject([{ subject: 'c', detail: { id: 9007199254740993n } }, { subject: 'b' }]);
  const rest = await app.api(listAudit, { query: { q: 'STÖRUNG', cursor: first.nextCursor! } });
  expect(rest).toMatchObject({ items: [{ subject: 'a' }], nextCursor: null });

  const older = await app.api(listAudit, { query: { cursor: first.items[0]!.id, limit: 2 } });
  expect(older.items).toMatchObject([{ subject: 'b' }, { subject: 'a' }]);
  expect((await app.api(listAudit, { query: { limit: 1 } })).items).toMatchObject([{ subject: 'KEY' }]);
});

test('a cursor that no page gave is refused', async () => {
  expect(await app.api.get('/audit?cursor=x')).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('cursor') },
  });
});
