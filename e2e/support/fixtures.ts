import { randomBytes } from 'node:crypto';
import { test as base, expect } from '@playwright/test';
import { publishWorkflow } from '@/lib/contracts/workflows';
import { startDestination, type Destination } from '@/lib/testing/destination';
import { startSeawall, type Seawall } from './seawall';

export { expect };

interface Shared {
  /** One server for all the tests of a Playwright worker. They run in turn, and each names its own workflows. */
  seawall: Seawall;
  admin: Awaited<ReturnType<Seawall['addUser']>>;
}

interface Own {
  destination: Destination;
  /** Publishes a workflow under a new name, and gives that name. */
  publish: (vertices: object, rest?: object) => Promise<string>;
}

/** `page` is signed in to `seawall` as an admin, and an uncaught error in it fails the test. */
export const test = base.extend<Own, Shared>({
  seawall: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, provide) => {
      const seawall = await startSeawall();
      await provide(seawall);
      await seawall.stop();
    },
    { scope: 'worker', timeout: 120_000 },
  ],
  admin: [async ({ seawall }, provide) => provide(await seawall.addUser('admin')), { scope: 'worker' }],
  baseURL: ({ seawall }, provide) => provide(seawall.url),
  storageState: ({ admin }, provide) => provide(admin.storageState),

  async page({ page }, provide) {
    const errors: Error[] = [];
    page.on('pageerror', (error) => errors.push(error));
    await provide(page);
    expect(errors).toEqual([]);
  },

  async destination({ seawall }, provide) {
    const destination = await startDestination();
    await provide(destination);
    await destination.close();
    // The next test starts with no incident of this one.
    await seawall.api.post('/recoveries', { action: 'resolve', mode: 'close', filter: { status: 'FAILED' } });
  },

  async publish({ seawall }, provide) {
    await provide(async (vertices, rest) => {
      const definition = { name: `flow_${randomBytes(3).toString('hex')}`, vertices, ...rest };
      const body = new Blob([JSON.stringify(definition)], { type: 'application/json' });
      return (await seawall.api(publishWorkflow, { body })).name;
    });
  },
});
