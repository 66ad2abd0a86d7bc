import type { Catalog } from '../catalog/catalog';
import { factsOf, parseJournal, type RunOrigin, type StoredRun } from '../claims/load-runs';
import { parseMail } from '../mail/read';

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
