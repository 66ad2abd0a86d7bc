import { PrismaPg } from '@prisma/adapter-pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startTestApp } from '@/lib/testing/test-app';
import { FEATURES } from './features';

test("start-up and idle jobs make no Prisma call, which would load Prisma's query compiler", async () => {
  // Every operation connects an adapter.
  const operations = vi.spyOn(PrismaPg.prototype, 'connect');
  onTestFinished(() => operations.mockRestore());
  const { context, close } = await startTestApp();
  onTestFinished(close);
  for (const job of FEATURES.flatMap((feature) => feature.jobs?.(context) ?? [])) await job.run();
  expect(operations).not.toHaveBeenCalled();

  await context.db.prisma.catalog.count();
  expect(operations).toHaveBeenCalledOnce();
});
