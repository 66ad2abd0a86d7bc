import type { Restriction } from './queries';

type Terms = Omit<Restriction, 'name' | 'heldForMs' | 'failedAgoMs' | 'down'>;

const OPEN: Terms = {
  paused: false,
  maxRate: null,
  maxConcurrency: null,
  keeper: null,
  cutRate: null,
  heldRoutes: null,
  resumedAt: null,
};

/** Its keeper has gone, and left what it had found for the next. */
export const isOrphaned = ({ keeper, cutRate, heldRoutes }: Terms): boolean =>
  keeper === null && (cutRate ?? heldRoutes) !== null;

/** What this worker may do at one destination, as the database last told it. */
export class Standing {
  terms = OPEN;

  constructor(private readonly worker: { readonly workerId: number; readonly closed: boolean }) {}

  /** Without a restriction, the destination is open to every worker. */
  update(restriction: Restriction | undefined): void {
    this.terms = restriction ?? OPEN;
  }

  /** Before the database hears of it, so that two workers never both believe that they keep it. */
  letGo(found: Pick<Terms, 'cutRate' | 'heldRoutes'>): void {
    this.terms = { ...this.terms, ...found, keeper: null };
  }

  get isKeeper(): boolean {
    return this.terms.keeper === this.worker.workerId;
  }

  get isKeptElsewhere(): boolean {
    return this.terms.keeper !== null && !this.isKeeper;
  }

  /** Nothing will be sent from here soon, so nothing should wait here. */
  get isShut(): boolean {
    return this.worker.closed || this.terms.paused || this.isKeptElsewhere;
  }

  /** A limit that is already known holds from the first send, so only its keeper sends. */
  get maySend(): boolean {
    const { maxRate, maxConcurrency, cutRate, heldRoutes } = this.terms;
    return !this.isShut && (this.isKeeper || (maxRate ?? maxConcurrency ?? cutRate ?? heldRoutes) === null);
  }
}
