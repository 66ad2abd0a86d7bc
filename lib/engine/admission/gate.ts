import { AdmissionController, type SendOutcome, type Ticket } from '@/lib/core/admission/controller';
import type { GateReport, Restriction, SampleReport } from '@/lib/db/destinations/sync';
import { Standing } from './standing';
import type { ThreadLoad } from './thread-load';
import { Traffic } from './traffic';
import { type Waiter, WaitingLine } from './waiting-line';

export interface GateHost {
  readonly workerId: number;
  readonly closed: boolean;
  readonly load: ThreadLoad;
  /** Those whose lane has runs, or may have. */
  readonly lanes: Set<Gate>;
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
/** Other workers fill a keeper's lane without a word, so while it is busy it looks more often than they poll. */
const BUSY_LANE = { everyMs: 40, forMs: 500 };
/** A keeper with nothing to send lets go after this, unless it knows a limit. */
const KEEP_IDLE_MS = 5000;

const within = (value: number, { least, most }: typeof QUEUE) => Math.min(Math.max(value, least), most);
/** Steps of the wall clock must not stall or flood a destination. */
const clock = () => performance.now();

/** One destination's admission in this worker: the controller, the head of the queue, and who keeps it. */
export class Gate {
  usedAt = clock();
  private readonly controller = new AdmissionController(this.usedAt);
  private readonly line = new WaitingLine();
  private readonly standing: Standing;
  private traffic = new Traffic();
  private isBacklogged = false;
  private laneTimer: NodeJS.Timeout | undefined;
  private wasBusy = false;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private pumping = false;

  constructor(
    readonly name: string,
    private readonly host: GateHost,
  ) {
    this.standing = new Standing(host);
  }

  /** Runs are parked in this destination's lane. */
  get hasBacklog(): boolean {
    return this.isBacklogged;
  }

  set hasBacklog(hasBacklog: boolean) {
    this.isBacklogged = hasBacklog;
    if (hasBacklog) this.host.lanes.add(this);
    else if (this.host.lanes.delete(this) && this.standing.isKeeper) this.watchLane();
  }

  /** How many runs to take from the lane now. */
  get room(): number {
    if (!this.host.lanes.has(this) || this.standing.isShut) return 0;
    const wanted = within(Math.ceil(this.controller.perSecond * REFILL.seconds), REFILL);
    return this.line.size * 2 <= wanted ? wanted - this.line.size : 0;
  }

  tryAdmit(): Ticket | undefined {
    this.host.active.add(this);
    return this.line.size > 0 || !this.standing.maySend ? undefined : this.controller.tryAdmit(clock());
  }

  /** A newcomer may not queue ahead of runs that are parked. A run that must stay in memory anyway may. */
  tryQueue(waiter: Waiter, run: { hadTurn: boolean; isUnderWay: boolean; mustStay: boolean }): boolean {
    const most = run.hadTurn
      ? 4 * QUEUE.most
      : this.hasBacklog
        ? 0
        : within(this.controller.perSecond, QUEUE);
    if (this.standing.isShut || (this.line.size >= most && !run.mustStay)) return false;
    this.line.add(waiter, run.isUnderWay);
    if (this.line.size === 1) this.schedule();
    return true;
  }

  leave(waiter: Waiter): void {
    this.line.delete(waiter);
  }

  /** Waiting spends no retry, so a gate that is shut leaves the question to whoever sends. */
  allowsResend(route: string): boolean {
    return this.standing.isShut || this.controller.allowsResend(route, clock());
  }

  departureDelay(ticket: Ticket): number {
    return this.controller.departureDelay(ticket, clock());
  }

  /** Without an outcome, the send never left. */
  settle(ticket: Ticket, outcome?: SendOutcome): void {
    const now = (this.usedAt = clock());
    this.controller.threadIsSaturated = this.host.load.isSaturated(now);
    this.controller.settle(ticket, outcome, now);
    if (outcome) this.traffic.count(outcome.result, now);
    if (this.standing.terms.keeper === null && this.controller.constrained) this.host.onNeedsKeeper();
    this.pump();
  }

  /** A run has been parked in the lane. */
  noteBacklog(): void {
    this.hasBacklog = true;
    if (this.room > 0) this.host.onRoom();
  }

  /** Takes in what the database says. */
  restrict(restriction: Restriction | undefined): void {
    const { standing, controller } = this;
    const formerKeeper = standing.terms.keeper;
    standing.update(restriction);
    const { keeper, cutRate } = standing.terms;
    controller.setControls(standing.terms);
    // What it learned before another worker took over is out of date.
    if (formerKeeper !== null && formerKeeper !== keeper) controller.forget();
    const isOrphaned = keeper === null && cutRate !== null;
    if (isOrphaned && !controller.isCut) controller.adopt(cutRate, clock());
    if (isOrphaned || standing.isKeeper) this.host.active.add(this);
    if (restriction?.heldForMs && !standing.isKeeper) controller.hold(clock() + restriction.heldForMs);
    this.pump();
  }

  /** Serves the queue or, if the gate is shut, sends whoever waits back to the lane. */
  pump(): void {
    if (this.pumping) return;
    if (this.line.size > 0) {
      this.pumping = true;
      const now = clock();
      if (this.standing.isShut)
        this.line.serve(
          () => true,
          (waiter) => waiter.dismiss(),
        );
      else if (this.standing.maySend)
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
    const { name, traffic, controller, standing } = this;
    const now = clock();
    const { inFlight, heldUntil } = controller.snapshot(now);
    const waiting = this.line.size;
    const isBusy = inFlight + waiting > 0;
    const keeps = this.wantsToKeep(inFlight, now);
    const rate = standing.isKeptElsewhere ? 0 : controller.perSecond;
    const cutRate = controller.isCut && !standing.isKeptElsewhere ? rate : null;
    const hasAnswers = traffic.seconds.length > 0;
    const termsChanged = keeps !== standing.isKeeper || (keeps && cutRate !== standing.terms.cutRate);
    const hasNews = hasAnswers || termsChanged || isBusy !== this.wasBusy;

    if (standing.isKeeper && !keeps) standing.letGo(cutRate);
    if (!isBusy && !keeps) this.host.active.delete(this);
    if (isBusy || this.wasBusy) traffic.thisSecond();
    this.wasBusy = isBusy;
    this.traffic = new Traffic();

    const limited = cutRate !== null || rate === standing.terms.maxRate;
    const samples = traffic.seconds.map((counts) => ({ ...counts, name, rate, limited, inFlight, waiting }));
    if (!hasNews) return { samples };
    const down = hasAnswers ? controller.isDown : null;
    const heldForMs = heldUntil === null ? null : heldUntil - now;
    return { report: { name, keeps, cutRate, down, heldForMs, ...traffic.agesAt(now) }, samples };
  }

  private wantsToKeep(inFlight: number, now: number): boolean {
    const { controller, standing } = this;
    if (!controller.constrained || standing.isKeptElsewhere) return false;
    // A worker that is stopping hands it on as soon as its own calls cannot break a cap.
    if (this.host.closed) return inFlight > 0 && standing.terms.maxConcurrency !== null;
    return inFlight + this.line.size > 0 || controller.isCut || now - this.usedAt < KEEP_IDLE_MS;
  }

  private watchLane(): void {
    if (clock() - this.usedAt > BUSY_LANE.forMs) return;
    clearTimeout(this.laneTimer);
    this.laneTimer = setTimeout(() => {
      this.host.lanes.add(this);
      if (this.room > 0) this.host.onRoom();
    }, BUSY_LANE.everyMs).unref();
  }

  private schedule(): void {
    if (!this.standing.maySend) return this.host.onNeedsKeeper();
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
