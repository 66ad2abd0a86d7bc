import type { TestProject } from 'vitest/node';
import { createPostgresTemplate } from './database';
import { startPostgres } from './postgres';

/** One server for all files of the `postgres` project. Its zone is odd, to catch code that assumes UTC. */
export default async function setUp(project: TestProject): Promise<() => Promise<void>> {
  const postgres = await startPostgres({ settings: { timezone: 'Asia/Kathmandu' } });
  await createPostgresTemplate(postgres.url);
  project.config.env = { ...project.config.env, SEAWALL_TEST_POSTGRES: postgres.url };
  return () => postgres.remove();
}
