import type { Restriction } from './queries';

type Terms = Omit<Restriction, 'name' | 'retryAfterMs' | 'failedAgoMs' | 'down'>;

const OPEN: Terms = {
  paused: false,
  maxRate: null,
  maxConcurrency: null,
  owner: null,
  cutRate: null,
  openCircuits: null,
  resumedAt: null,
};

/** Its owner has gone, and left what it had found for the next. */
export const isOrphaned = ({ owner, cutRate, openCircuits }: Terms): boolean =>
  owner === null && (cutRate ?? openCircuits) !== null;

/** What this worker may do at one destination, as the database last told it. */
export class Ownership {
  terms = OPEN;

  constructor(private readonly worker: { readonly workerId: number; readonly closed: boolean }) {}

  /** Without a restriction, the destination is open to every worker. */
  update(restriction: Restriction | undefined): void {
    this.terms = restriction ?? OPEN;
  }

  /** Before the database hears of it, so that two workers never both believe that they keep it. */
  letGo(found: Pick<Terms, 'cutRate' | 'openCircuits'>): void {
    this.terms = { ...this.terms, ...found, owner: null };
  }

  get isOwner(): boolean {
    return this.terms.owner === this.worker.workerId;
  }

  get isOwnedElsewhere(): boolean {
    return this.terms.owner !== null && !this.isOwner;
  }

  /** Nothing will be sent from here soon, so nothing should wait here. */
  get isShut(): boolean {
    return this.worker.closed || this.terms.paused || this.isOwnedElsewhere;
  }

  /** A limit that is already known holds from the first send, so only its owner sends. */
  get maySend(): boolean {
    const { maxRate, maxConcurrency, cutRate, openCircuits } = this.terms;
    return !this.isShut && (this.isOwner || (maxRate ?? maxConcurrency ?? cutRate ?? openCircuits) === null);
  }
}
