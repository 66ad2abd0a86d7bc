import { AdmissionController, type SendOutcome, type Ticket } from '@/lib/core/admission/controller';

/** A step that waits in memory for its turn. */
export interface Waiter {
  admit(ticket: Ticket): void;
  /** It has been taken out of the queue with no turn. */
  dismiss(): void;
}

/** Beyond this a run waits in the destination's lane in the database, where it costs no memory. */
const MOST_QUEUED = 1024;
const REFILL = { seconds: 0.25, least: 16, most: 256 };

/** One destination's admission in this worker: the controller, and the head of the queue. */
export class Gate {
  /** Runs are parked in this destination's lane. */
  hasBacklog = false;
  private readonly controller = new AdmissionController(Date.now());
  private readonly queue = new Set<Waiter>();
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private pumping = false;
  private closed = false;

  constructor(
    readonly name: string,
    private readonly onRoom: () => void,
  ) {}

  /** How many runs to take from the lane now. */
  get room(): number {
    if (this.closed || !this.hasBacklog) return 0;
    const { rate } = this.controller.snapshot(Date.now());
    const wanted = Math.min(Math.max(Math.ceil(rate * REFILL.seconds), REFILL.least), REFILL.most);
    return this.queue.size * 2 <= wanted ? wanted - this.queue.size : 0;
  }

  tryAdmit(now: number): Ticket | undefined {
    return this.closed || this.queue.size > 0 ? undefined : this.controller.tryAdmit(now);
  }

  /** A newcomer may not queue ahead of runs that are parked. A run that must stay in memory anyway may. */
  tryQueue(waiter: Waiter, { hadTurn, mustStay }: { hadTurn: boolean; mustStay: boolean }): boolean {
    const isFair = hadTurn || !this.hasBacklog;
    if (this.closed || !(mustStay || (isFair && this.queue.size < MOST_QUEUED))) return false;
    this.queue.add(waiter);
    if (this.queue.size === 1) this.pumpAt(this.controller.nextAdmitAt(Date.now()));
    return true;
  }

  leave(waiter: Waiter): void {
    this.queue.delete(waiter);
  }

  allowsResend(route: string, now: number): boolean {
    return this.controller.allowsResend(route, now);
  }

  /** Without an outcome, the send never left. */
  settle(ticket: Ticket, outcome?: SendOutcome): void {
    this.controller.settle(ticket, outcome, Date.now());
    this.pump();
  }

  /** A run has been parked in the lane. */
  noteBacklog(): void {
    this.hasBacklog = true;
    if (this.room > 0) this.onRoom();
  }

  /** Admits nothing more, and sends whoever waits back to the lane. */
  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const waiter of this.queue) {
      this.queue.delete(waiter);
      waiter.dismiss();
    }
  }

  private pump(): void {
    if (this.pumping) return;
    this.pumping = true;
    const now = Date.now();
    for (const waiter of this.queue) {
      const ticket = this.controller.tryAdmit(now);
      if (!ticket) break;
      this.queue.delete(waiter);
      waiter.admit(ticket);
    }
    this.pumping = false;
    if (this.queue.size > 0) this.pumpAt(this.controller.nextAdmitAt(now));
    if (this.room > 0) this.onRoom();
  }

  private pumpAt(at: number): void {
    if (at >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = at;
    this.timer = setTimeout(() => {
      this.timerAt = Infinity;
      this.pump();
    }, at - Date.now());
  }
}
