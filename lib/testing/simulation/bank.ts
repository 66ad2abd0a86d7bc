import type { Call } from '../tree/bank';
import type { Dice } from './dice';
import type { Process } from './timeline';

/** A request as it left a worker. Its body is its run's id, and its path is its step's name. */
export interface BankRequest extends Pick<Call, 'runId' | 'name' | 'key'> {
  query: URLSearchParams;
  worker: Process;
  /** When the engine handed it to the HTTP client. */
  sentAt: number;
}

export type LedgerEntry = BankRequest & Call;

/** The destination of every call. Its ledger is what the checks believe. */
export class Bank {
  readonly ledger: LedgerEntry[] = [];
  refusedShare = 0;
  private readonly answers = new Map<string, number>();

  constructor(private readonly dice: Dice) {}

  /** A known key gets its first answer, unless the URL says that this route ignores keys. */
  take(request: BankRequest, from: number): { status: number; entry: LedgerEntry } {
    const known = request.query.has('ignoresKeys') ? undefined : this.answers.get(request.key);
    const status = known ?? (this.dice.chance(this.refusedShare) ? 400 : 200);
    const entry = { ...request, from, to: from, booked: status === 200 && known === undefined };
    this.answers.set(request.key, status);
    this.ledger.push(entry);
    return { status, entry };
  }

  /** From now on it refuses nothing, not even the keys that it has refused. No request may be on its way. */
  mend(): void {
    this.refusedShare = 0;
    for (const [key, status] of this.answers) if (status === 400) this.answers.delete(key);
  }
}
