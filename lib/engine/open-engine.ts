import { installEngineRoutines } from '@/lib/db/engine/workers';
import { Catalog } from '@/lib/operations/catalog';
import type { Context } from '@/lib/operations/context';
import { LongJournals } from '@/lib/operations/runs/long-journals';
import { DataKeys } from '@/lib/operations/secrets/data-keys';
import { Engine } from './engine';

export async function openEngine(
  services: Pick<Context, 'db' | 'log' | 'secretKey' | 'retention'>,
): Promise<Context> {
  await installEngineRoutines(services.db);
  const { db, secretKey } = services;
  const catalog = new Catalog(db, secretKey, await DataKeys.open(db, secretKey));
  await catalog.refresh();
  const engine = new Engine({ ...services, catalog, longJournals: new LongJournals(db) });
  await engine.open();
  return engine.context;
}
