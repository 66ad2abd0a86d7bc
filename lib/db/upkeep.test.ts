import { expect, test } from 'vitest';
import { openTestDatabase } from '@/lib/testing/database';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { checkpointIfDue, vacuumNeediestTable } from './upkeep';

const db = forThisFile(() => openTestDatabase({ embedded: true }));

const value = async (expression: string) => (await db.query(`select ${expression} as value`))[0].value;

test('keeps a queue that turns over at a steady size', async () => {
  const sizes = [];
  for (let round = 0; round < 4; round++) {
    await db.query('insert into live_run (run_id) select gen_random_uuid() from generate_series(1, 5000)');
    await db.query('delete from live_run');
    await eventually(async () => {
      await vacuumNeediestTable(db);
      return value(`pg_stat_get_vacuum_count('live_run'::regclass)`);
    }).toBe(round + 1);
    sizes.push(await value(`pg_relation_size('live_run')`));
  }
  expect(sizes.at(-1)).toBeLessThan(sizes[0] * 1.2);
});

test('checkpoints once the log has grown, and not before', async () => {
  const redo = () => value('(pg_control_checkpoint()).redo_lsn');
  const before = await redo();
  await checkpointIfDue(db);
  expect(await redo()).toBe(before);
  await db.query(
    `select pg_logical_emit_message(true, 'filler', repeat('x', 10000000)) from generate_series(1, 6)`,
  );
  await checkpointIfDue(db);
  expect(await redo()).not.toBe(before);
});
