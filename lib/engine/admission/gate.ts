import { clock, type Timer } from '@/lib/core/clock';
import type { Outage } from '@/lib/core/failure';
import type { HeldRoutes, Installation, RoutedCall } from './policy/circuit-breakers';
import { AdmissionController, type SendOutcome, type Ticket } from './policy/controller';
import type { GateReport, Restriction, SampleReport } from './queries';
import { isOrphaned, Standing } from './standing';
import type { ThreadLoad } from './thread-load';
import { Traffic } from './traffic';
import { type Turn, type Waiter, WaitingLine } from './waiting-line';

export interface GateHost extends Installation {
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
/** Writes that wait for a probe stop waiting after a time, even if no answer comes. */
const ASIDE_POLL_MS = 100;

const within = (value: number, { least, most }: typeof QUEUE) => Math.min(Math.max(value, least), most);
/** Steps of the wall clock must not stall or flood a destination. */
const monotonic = () => clock.monotonic();
/** A time of the database's clock, as admission counts time. */
export const toMonotonic = (time: number) => monotonic() - (clock.now() - time);

/** One destination's admission in this worker: the controller, the head of the queue, and who keeps it. */
export class Gate {
  usedAt = monotonic();
  /** When an operator last resumed it, by the database's clock. */
  resumedAt = -Infinity;
  private readonly controller: AdmissionController;
  private readonly line = new WaitingLine();
  private readonly standing: Standing;
  private traffic = new Traffic();
  private isBacklogged = false;
  private laneTimer: Timer | undefined;
  private wasBusy = false;
  private wasDown = false;
  private timer: Timer | undefined;
  private timerAt = Infinity;
  private pumping = false;

  constructor(
    readonly name: string,
    private readonly host: GateHost,
  ) {
    this.controller = new AdmissionController(this.usedAt, host);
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

  get isPaused(): boolean {
    return this.standing.terms.paused;
  }

  /** How many runs to take from the lane now. */
  get room(): number {
    if (!this.host.lanes.has(this) || this.standing.isShut || this.line.asideCount >= QUEUE.most) return 0;
    const wanted = within(Math.ceil(this.controller.perSecond * REFILL.seconds), REFILL);
    const { readyCount } = this.line;
    return readyCount * 2 <= wanted ? wanted - readyCount : 0;
  }

  tryAdmit(call: RoutedCall): Ticket | undefined {
    this.host.active.add(this);
    if (this.line.readyCount > 0 || !this.standing.maySend) return undefined;
    const now = monotonic();
    return this.controller.breakers.judge(call, now) === 'send'
      ? this.controller.tryAdmit(call, now)
      : undefined;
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
    if (this.line.readyCount === 1) this.schedule();
    return true;
  }

  leave(waiter: Waiter): void {
    this.line.delete(waiter);
  }

  /** Waiting spends no retry, so a gate that is shut leaves the question to whoever sends. */
  allowsResend(call: RoutedCall): boolean {
    return this.standing.isShut || this.controller.allowsResend(call, monotonic());
  }

  /** The outage that this try of a write must be kept out of, if there is one. */
  outageFor(call: RoutedCall): Outage | undefined {
    const { breakers } = this.controller;
    if (!breakers.holds(call) || this.standing.isShut) return undefined;
    const verdict = breakers.judge(call, monotonic());
    return typeof verdict === 'object' ? verdict : undefined;
  }

  departureDelay(ticket: Ticket): number {
    return this.controller.departureDelay(ticket, monotonic());
  }

  admitRedirect(): number {
    return this.controller.admitRedirect((this.usedAt = monotonic()));
  }

  /** Without an outcome, the send never left. */
  settle(ticket: Ticket, outcome?: SendOutcome): void {
    const now = (this.usedAt = monotonic());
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

  noteResume(at: number): void {
    if (at <= this.resumedAt) return;
    this.resumedAt = at;
    this.controller.onResumed(toMonotonic(at));
  }

  /** Takes in what the database says. */
  restrict(restriction: Restriction | undefined): void {
    const { standing, controller } = this;
    const { breakers } = controller;
    const former = standing.terms;
    standing.update(restriction);
    const { keeper, cutRate, heldRoutes, resumedAt } = standing.terms;
    controller.setControls(standing.terms);
    // What it learned before another worker took over is out of date.
    if (former.keeper !== null && former.keeper !== keeper) controller.forget();
    if (standing.isKeptElsewhere) breakers.forget();
    if (restriction && keeper === null) {
      if (cutRate !== null && !controller.isCut) controller.adopt(cutRate, monotonic());
      if (heldRoutes !== null && !breakers.isHolding)
        breakers.adopt(JSON.parse(heldRoutes) as HeldRoutes, restriction, monotonic());
    }
    if (resumedAt !== null) this.noteResume(resumedAt);
    // A destination that has no other restriction is not read, so it comes with no time.
    else if (former.paused && !this.isPaused) this.noteResume(clock.now());
    if (isOrphaned(standing.terms) || standing.isKeeper) this.host.active.add(this);
    if (restriction?.heldForMs && !standing.isKeeper) controller.hold(monotonic() + restriction.heldForMs);
    this.pump();
  }

  /** Serves the queue or, if the gate is shut, sends whoever waits back to the lane. */
  pump(): void {
    if (this.pumping) return;
    if (this.line.size > 0) {
      this.pumping = true;
      const now = monotonic();
      const isServed = this.line.serve((waiter) => this.turnOf(waiter, now));
      this.pumping = false;
      if (!isServed || this.line.readyCount > 0) this.schedule();
      else if (this.line.asideCount > 0) this.pumpAt(now + ASIDE_POLL_MS, now);
    }
    if (this.room > 0) this.host.onRoom();
  }

  /** What has changed since the last report. It leaves the active gates once nothing more can. */
  takeReport(): { report?: GateReport; samples: SampleReport[] } {
    const { name, traffic, controller, standing } = this;
    const now = monotonic();
    const { inFlight, heldUntil } = controller.snapshot(now);
    const waiting = this.line.size;
    const isBusy = inFlight + waiting > 0;
    const keeps = this.wantsToKeep(inFlight, now);
    const rate = standing.isKeptElsewhere ? 0 : controller.perSecond;
    const cutRate = controller.isCut && !standing.isKeptElsewhere ? rate : null;
    const hasAnswers = traffic.seconds.length > 0;
    const { isHolding } = controller.breakers;
    const heldRoutes = isHolding ? JSON.stringify(controller.breakers.heldRoutes) : null;
    const foundNews = cutRate !== standing.terms.cutRate || heldRoutes !== standing.terms.heldRoutes;
    const termsChanged = keeps !== standing.isKeeper || (keeps && foundNews);
    const down = hasAnswers || (isHolding && controller.isDown && !this.wasDown) ? controller.isDown : null;
    this.wasDown = down ?? this.wasDown;
    const hasNews = down !== null || termsChanged || isBusy !== this.wasBusy;

    if (standing.isKeeper && !keeps) standing.letGo({ cutRate, heldRoutes });
    if (!isBusy && !keeps) this.host.active.delete(this);
    if (isBusy || this.wasBusy) traffic.thisSecond();
    this.wasBusy = isBusy;
    this.traffic = new Traffic();

    const limited = cutRate !== null || rate === standing.terms.maxRate;
    const samples = traffic.seconds.map((counts) => ({ ...counts, name, rate, limited, inFlight, waiting }));
    if (!hasNews) return { samples };
    const heldForMs = heldUntil === null ? null : heldUntil - now;
    return { report: { name, keeps, cutRate, down, heldForMs, heldRoutes, ...traffic.agesAt(now) }, samples };
  }

  private wantsToKeep(inFlight: number, now: number): boolean {
    const { controller, standing } = this;
    if (!controller.constrained || standing.isKeptElsewhere) return false;
    // A worker that is stopping hands it on as soon as its own calls cannot break a cap.
    if (this.host.closed) return inFlight > 0 && standing.terms.maxConcurrency !== null;
    const knowsLimit = controller.isCut || controller.breakers.isHolding;
    return inFlight + this.line.size > 0 || knowsLimit || now - this.usedAt < KEEP_IDLE_MS;
  }

  private turnOf({ call }: Waiter, now: number): Turn {
    if (this.standing.isShut) return 'dismiss';
    if (!this.standing.maySend) return undefined;
    const verdict = this.controller.breakers.judge(call, now);
    if (verdict === 'send') return this.controller.tryAdmit(call, now);
    return verdict === 'wait' ? 'step aside' : 'dismiss';
  }

  private watchLane(): void {
    if (monotonic() - this.usedAt > BUSY_LANE.forMs) return;
    clock.clearTimeout(this.laneTimer);
    this.laneTimer = clock
      .setTimeout(() => {
        this.host.lanes.add(this);
        if (this.room > 0) this.host.onRoom();
      }, BUSY_LANE.everyMs)
      .unref();
  }

  private schedule(): void {
    if (!this.standing.maySend) return this.host.onNeedsKeeper();
    const now = monotonic();
    this.pumpAt(this.controller.nextAdmitAt(now), now);
  }

  private pumpAt(at: number, now: number): void {
    if (at >= this.timerAt) return;
    clock.clearTimeout(this.timer);
    this.timerAt = at;
    this.timer = clock
      .setTimeout(() => {
        this.timerAt = Infinity;
        this.pump();
      }, at - now)
      .unref();
  }
}
