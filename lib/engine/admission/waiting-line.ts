import type { Ticket } from '@/lib/core/admission/controller';

/** A step that waits in memory for its turn. */
export interface Waiter {
  admit(ticket: Ticket): void;
  /** It has been taken out of the queue with no turn. */
  dismiss(): void;
}

/**
 * First come, first served, except that a run which has already sent goes ahead of those that have not.
 * Runs then end sooner, and a limit on one path sees an even mix of paths and not waves of one.
 */
export class WaitingLine {
  private readonly underWay = new Set<Waiter>();
  private readonly fresh = new Set<Waiter>();

  get size(): number {
    return this.underWay.size + this.fresh.size;
  }

  add(waiter: Waiter, isUnderWay: boolean): void {
    (isUnderWay ? this.underWay : this.fresh).add(waiter);
  }

  delete(waiter: Waiter): void {
    if (!this.underWay.delete(waiter)) this.fresh.delete(waiter);
  }

  /** Takes waiters out in turn, for as long as `grant` has something to give. */
  serve<Grant>(grant: () => Grant | undefined, give: (waiter: Waiter, granted: Grant) => void): void {
    for (const waiters of [this.underWay, this.fresh]) {
      for (const waiter of waiters) {
        const granted = grant();
        if (granted === undefined) return;
        waiters.delete(waiter);
        give(waiter, granted);
      }
    }
  }
}
