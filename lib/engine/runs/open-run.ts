import { type Json, parseJson } from '@/lib/core/json';
import type { Sql } from '@/lib/db/database';
import type { Catalog } from '../catalog/catalog';
import { factsOf, parseJournal, type RunOrigin, type StoredRun } from '../claims/load-runs';
import { parseMail } from '../mail/read';
import { selectByKeys } from './read-by-keys';

/** Opens a stored run's real data, for computing with. Whatever is then shown or stored must pass through `vault`. */
export function openRun(catalog: Catalog, stored: RunOrigin & Partial<Pick<StoredRun, 'journal' | 'mail'>>) {
  const vault = catalog.newVault();
  const facts = factsOf(stored);
  return {
    vault,
    facts: stored.sealed ? vault.open({ ...facts, sealed: stored.sealed }) : facts,
    /** One entry for each commit. */
    journal: parseJournal(stored.journal ?? null).map((events) => events.map((event) => vault.open(event))),
    mail: parseMail(stored.mail ?? null).map(({ id, message }) => ({ id, message: vault.open(message) })),
  };
}

type StoredInput = Pick<RunOrigin, 'input' | 'item' | 'sealed'>;

/** Only the real input of a stored run. */
export function openInput(catalog: Catalog, { input, item, sealed }: StoredInput): Json {
  const start = { input: parseJson(input), item: item && parseJson(item), sealed: sealed ?? undefined };
  return catalog.newVault().open(start).input;
}

/** The real input of the run that has each of these keys. */
export async function readInputsByKeys(sql: Sql, catalog: Catalog, workflow: string, keys: string[]) {
  const rows = await selectByKeys<StoredInput>(sql, workflow, keys, 'input, item, sealed');
  return new Map(rows.map((row) => [row.key, openInput(catalog, row)]));
}
