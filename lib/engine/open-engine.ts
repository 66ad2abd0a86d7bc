import { installEngineRoutines } from '@/lib/db/engine/workers';
import { Catalog } from '@/lib/operations/catalog';
import type { Context } from '@/lib/operations/context';
import { Engine } from './engine';

export async function openEngine(
  services: Pick<Context, 'db' | 'log' | 'secretKey' | 'retention'>,
): Promise<Context> {
  await installEngineRoutines(services.db);
  const catalog = new Catalog(services.db, services.secretKey);
  await catalog.refresh();
  const engine = new Engine({ ...services, catalog });
  await engine.open();
  return engine.context;
}
