import { AdmissionController, type SendOutcome, type Ticket } from '@/lib/core/admission/controller';
import type { GateReport, Restriction, SampleReport } from '@/lib/db/destinations/sync';
import { Traffic } from './traffic';
import { type Waiter, WaitingLine } from './waiting-line';

export interface GateHost {
  readonly workerId: number;
  readonly closed: boolean;
  /** Those whose lane has runs. */
  readonly backlogged: Set<Gate>;
  /** Those that may have something to report. */
  readonly active: Set<Gate>;
  /** It can take more of its lane. */
  onRoom(): void;
  /** It has become limited, so one worker must keep it. */
  onNeedsKeeper(): void;
}

/** Beyond about a second's worth, a run waits in the lane in the database, where it costs no memory. */
const QUEUE = { least: 128, most: 1024 };
const REFILL = { seconds: 0.25, least: 16, most: 256 };
const UNRESTRICTED = { paused: false, maxRate: null, maxConcurrency: null, keeper: null, cutRate: null };

const within = (value: number, { least, most }: typeof QUEUE) => Math.min(Math.max(value, least), most);
/** Steps of the wall clock must not stall or flood a destination. */
const clock = () => performance.now();

/** One destination's admission in this worker: the controller, the head of the queue, and who keeps it. */
export class Gate {
  usedAt = clock();
  private readonly controller = new AdmissionController(this.usedAt);
  private readonly line = new WaitingLine();
  private restriction: Omit<Restriction, 'name' | 'heldForMs'> = UNRESTRICTED;
  private traffic = new Traffic();
  private wasBusy = false;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private pumping = false;

  constructor(
    readonly name: string,
    private readonly host: GateHost,
  ) {}

  /** Runs are parked in this destination's lane. */
  get hasBacklog(): boolean {
    return this.host.backlogged.has(this);
  }

  set hasBacklog(hasBacklog: boolean) {
    if (!hasBacklog) this.host.backlogged.delete(this);
    else this.host.backlogged.add(this);
  }

  /** How many runs to take from the lane now. */
  get room(): number {
    if (!this.hasBacklog || this.isShut) return 0;
    const wanted = within(Math.ceil(this.controller.perSecond * REFILL.seconds), REFILL);
    return this.line.size * 2 <= wanted ? wanted - this.line.size : 0;
  }

  tryAdmit(): Ticket | undefined {
    this.host.active.add(this);
    return this.line.size > 0 || !this.maySend ? undefined : this.controller.tryAdmit(clock());
  }

  /** A newcomer may not queue ahead of runs that are parked. A run that must stay in memory anyway may. */
  tryQueue(waiter: Waiter, run: { hadTurn: boolean; isUnderWay: boolean; mustStay: boolean }): boolean {
    const most = run.hadTurn
      ? 4 * QUEUE.most
      : this.hasBacklog
        ? 0
        : within(this.controller.perSecond, QUEUE);
    if (this.isShut || (this.line.size >= most && !run.mustStay)) return false;
    this.line.add(waiter, run.isUnderWay);
    if (this.line.size === 1) this.schedule();
    return true;
  }

  leave(waiter: Waiter): void {
    this.line.delete(waiter);
  }

  /** Waiting spends no retry, so a gate that is shut leaves the question to whoever sends. */
  allowsResend(route: string): boolean {
    return this.isShut || this.controller.allowsResend(route, clock());
  }

  departureDelay(ticket: Ticket): number {
    return this.controller.departureDelay(ticket, clock());
  }

  /** Without an outcome, the send never left. */
  settle(ticket: Ticket, outcome?: SendOutcome): void {
    const now = (this.usedAt = clock());
    this.controller.settle(ticket, outcome, now);
    if (outcome) this.traffic.count(outcome.result, now);
    if (this.restriction.keeper === null && this.controller.constrained) this.host.onNeedsKeeper();
    this.pump();
  }

  /** A run has been parked in the lane. */
  noteBacklog(): void {
    this.hasBacklog = true;
    if (this.room > 0) this.host.onRoom();
  }

  /** Takes in what the database says, which is nothing for a destination that is open to all. */
  restrict(restriction: Restriction | undefined): void {
    const { keeper } = this.restriction;
    const next = (this.restriction = restriction ?? UNRESTRICTED);
    this.controller.setControls(next);
    // What it learned before another worker took over is out of date.
    if (keeper !== null && keeper !== next.keeper) this.controller.forget();
    if (restriction?.cutRate && restriction.keeper === null && !this.controller.isCut) {
      this.controller.adopt(restriction.cutRate, clock());
      this.host.active.add(this);
    }
    if (next.keeper === this.host.workerId) this.host.active.add(this);
    if (restriction?.heldForMs && keeper !== this.host.workerId)
      this.controller.hold(clock() + restriction.heldForMs);
    this.pump();
  }

  /** Serves the queue or, if the gate is shut, sends whoever waits back to the lane. */
  pump(): void {
    if (this.pumping) return;
    if (this.line.size > 0) {
      this.pumping = true;
      const now = clock();
      if (this.isShut)
        this.line.serve(
          () => true,
          (waiter) => waiter.dismiss(),
        );
      else if (this.maySend)
        this.line.serve(
          () => this.controller.tryAdmit(now),
          (waiter, ticket) => waiter.admit(ticket),
        );
      this.pumping = false;
      if (this.line.size > 0) this.schedule();
    }
    if (this.room > 0) this.host.onRoom();
  }

  /** What has changed since the last report. It leaves the active gates once nothing more can. */
  takeReport(): { report?: GateReport; samples: SampleReport[] } {
    const { name, traffic, controller, restriction, host } = this;
    const now = clock();
    const { inFlight, heldUntil } = controller.snapshot(now);
    const isBusy = inFlight + this.line.size > 0;
    const isKeeper = restriction.keeper === host.workerId;
    // A worker that is stopping hands the destination on as soon as its own calls cannot break a cap.
    const isWanted = host.closed
      ? inFlight > 0 && restriction.maxConcurrency !== null
      : isBusy || controller.isCut || now - this.usedAt < 5000;
    const keeps = isWanted && controller.constrained && !this.isKeptElsewhere;
    const cutRate = controller.isCut && !this.isKeptElsewhere ? controller.perSecond : null;
    if (isKeeper && !keeps) this.restriction = { ...restriction, keeper: null, cutRate };

    const hasNews =
      traffic.seconds.length > 0 ||
      isBusy !== this.wasBusy ||
      keeps !== isKeeper ||
      (isKeeper && cutRate !== restriction.cutRate);
    if (isBusy || this.wasBusy) traffic.thisSecond();
    this.wasBusy = isBusy;
    this.traffic = new Traffic();
    if (!isBusy && !keeps) host.active.delete(this);

    const limited = !this.isKeptElsewhere && (cutRate !== null || restriction.maxRate !== null);
    const rate = this.isKeptElsewhere ? 0 : controller.perSecond;
    const samples = traffic.seconds.map((counts) => ({
      ...counts,
      name,
      rate,
      limited,
      inFlight,
      waiting: this.line.size,
    }));
    if (!hasNews) return { samples };
    const ago = (time: number | undefined) => (time === undefined ? null : now - time);
    const report = {
      name,
      successAgoMs: ago(traffic.succeededAt),
      failureAgoMs: ago(traffic.failedAt),
      down: (traffic.succeededAt ?? traffic.failedAt) === undefined ? null : controller.isDown,
      keeps,
      cutRate,
      heldForMs: heldUntil === null ? null : heldUntil - now,
    };
    return { report, samples };
  }

  private get isKeptElsewhere(): boolean {
    return this.restriction.keeper !== null && this.restriction.keeper !== this.host.workerId;
  }

  /** Nothing will be sent from here soon, so nothing should wait here. */
  private get isShut(): boolean {
    return this.host.closed || this.restriction.paused || this.isKeptElsewhere;
  }

  /** A limit that is already known holds from the first send, so only its keeper sends. */
  private get maySend(): boolean {
    const { keeper, maxRate, maxConcurrency, cutRate } = this.restriction;
    return !this.isShut && (keeper !== null || (maxRate ?? maxConcurrency ?? cutRate) === null);
  }

  private schedule(): void {
    if (!this.maySend) return this.host.onNeedsKeeper();
    const now = clock();
    const at = this.controller.nextAdmitAt(now);
    if (at >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = at;
    this.timer = setTimeout(() => {
      this.timerAt = Infinity;
      this.pump();
    }, at - now).unref();
  }
}
