import type { RoutedCall } from './policy/circuit-breakers';
import type { Ticket } from './policy/controller';

/** A step that waits in memory for its turn. */
export interface Waiter {
  call: RoutedCall;
  /** It has been taken out of the queue: admitted, or without a ticket dismissed. */
  leave(ticket?: Ticket): void;
}

/** `step aside` lets the waiters of other routes pass. Undefined: nobody can be admitted now. */
export type Turn = Ticket | 'dismiss' | 'step aside' | undefined;

/**
 * First come, first served, except that a run which has already sent goes ahead of those that have not.
 * Runs then end sooner, and a limit on one path sees an even mix of paths and not waves of one.
 */
export class WaitingLine {
  /** How many wait for an answer on their own route, and hold up nobody else. */
  asideCount = 0;
  private readonly aside = new Map<string, Set<Waiter>>();
  private readonly underWay = new Set<Waiter>();
  private readonly fresh = new Set<Waiter>();

  /** How many wait for nothing but their turn. */
  get readyCount(): number {
    return this.underWay.size + this.fresh.size;
  }

  get size(): number {
    return this.readyCount + this.asideCount;
  }

  add(waiter: Waiter, isUnderWay: boolean): void {
    (isUnderWay ? this.underWay : this.fresh).add(waiter);
  }

  delete(waiter: Waiter): void {
    if (this.underWay.delete(waiter) || this.fresh.delete(waiter)) return;
    const { route } = waiter.call;
    const waiters = this.aside.get(route);
    if (waiters?.delete(waiter)) this.asideCount -= 1;
    if (waiters?.size === 0) this.aside.delete(route);
  }

  /** Takes waiters out in turn. False if it had to stop because nobody could be admitted. */
  serve(turnOf: (waiter: Waiter) => Turn): boolean {
    for (const waiters of [...this.aside.values(), this.underWay, this.fresh]) {
      const isAside = waiters !== this.underWay && waiters !== this.fresh;
      for (const waiter of waiters) {
        const turn = turnOf(waiter);
        if (turn === undefined) return false;
        if (turn === 'step aside' && isAside) break;
        this.delete(waiter);
        if (turn === 'step aside') this.setAside(waiter);
        else waiter.leave(turn === 'dismiss' ? undefined : turn);
      }
    }
    return true;
  }

  private setAside(waiter: Waiter): void {
    const { route } = waiter.call;
    this.aside.set(route, (this.aside.get(route) ?? new Set<Waiter>()).add(waiter));
    this.asideCount += 1;
  }
}
