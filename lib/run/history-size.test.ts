import { expect, test } from 'vitest';
import { LargeValue } from '@/lib/core/large-value';
import { MIB } from '@/lib/core/limits';
import { HistorySize } from './history-size';

const large = (bytes: number) => [new LargeValue({ id: 'value', bytes })];

test('a history may reach each limit on its bytes, and fails one byte past it', () => {
  const full = () => new HistorySize().add([], 64 * MIB, large(16 * 1024 * MIB));
  expect(full().failure).toBeUndefined();
  expect(full().add([], 1).failure.message).toContain('limit of 64 MiB');
  expect(full().add([], 0, large(1)).failure.message).toContain('limit of 16 GiB of large values');
});
