import { clock, type Timer } from '@/lib/core/clock';
import type { Outage } from '@/lib/core/failure';
import type { OpenCircuits, Installation, RoutedCall } from './policy/circuit-breakers';
import { AdmissionController, type SendOutcome, type Ticket } from './policy/controller';
import type { LimiterReport, Restriction, SampleReport } from './queries';
import { isOrphaned, Ownership } from './ownership';
import type { ThreadLoad } from './thread-load';
import { Traffic } from './traffic';
import { type Turn, type Waiter, WaitingLine } from './waiting-line';

export interface LimiterHost extends Installation {
  readonly workerId: number;
  readonly closed: boolean;
  readonly load: ThreadLoad;
  /** Those whose wait queue has runs, or may have. */
  readonly waitQueues: Set<DestinationLimiter>;
  /** Those that may have something to report. */
  readonly reporting: Set<DestinationLimiter>;
  /** It can take more of its wait queue. */
  onRoom(): void;
  /** It has become limited, so one worker must keep it. */
  onNeedsOwner(): void;
}

/** Beyond about a second's worth, a run waits in the wait queue in the database, where it costs no memory. */
const QUEUE = { least: 128, most: 1024 };
const REFILL = { seconds: 0.25, least: 16, most: 256 };
/** Other workers fill an owner's wait queue without a word, so while it is busy it looks more often than they poll. */
const QUEUE_POLL = { everyMs: 40, forMs: 500 };
/** An owner with nothing to send lets go after this, unless it knows a limit. */
const OWN_IDLE_MS = 5000;
/** Writes that wait for a probe stop waiting after a time, even if no answer comes. */
const ASIDE_POLL_MS = 100;

const within = (value: number, { least, most }: typeof QUEUE) => Math.min(Math.max(value, least), most);
/** Steps of the wall clock must not stall or flood a destination. */
const monotonic = () => clock.monotonic();
/** A time of the database's clock, as admission counts time. */
export const toMonotonic = (time: number) => monotonic() - (clock.now() - time);

/** One destination's admission in this worker: the controller, the head of the queue, and who keeps it. */
export class DestinationLimiter {
  usedAt = monotonic();
  /** When an operator last resumed it, by the database's clock. */
  resumedAt = -Infinity;
  private readonly controller: AdmissionController;
  private readonly line = new WaitingLine();
  private readonly ownership: Ownership;
  private traffic = new Traffic();
  private isBacklogged = false;
  private pollTimer: Timer | undefined;
  private wasBusy = false;
  private wasDown = false;
  private timer: Timer | undefined;
  private timerAt = Infinity;
  private pumping = false;

  constructor(
    readonly name: string,
    private readonly host: LimiterHost,
  ) {
    this.controller = new AdmissionController(this.usedAt, host);
    this.ownership = new Ownership(host);
  }

  /** Runs are parked in this destination's wait queue. */
  get hasBacklog(): boolean {
    return this.isBacklogged;
  }

  set hasBacklog(hasBacklog: boolean) {
    this.isBacklogged = hasBacklog;
    if (hasBacklog) this.host.waitQueues.add(this);
    else if (this.host.waitQueues.delete(this) && this.ownership.isOwner) this.pollWaitQueue();
  }

  get isPaused(): boolean {
    return this.ownership.terms.paused;
  }

  /** How many runs to take from the wait queue now. */
  get room(): number {
    if (!this.host.waitQueues.has(this) || this.ownership.isShut || this.line.asideCount >= QUEUE.most)
      return 0;
    const wanted = within(Math.ceil(this.controller.perSecond * REFILL.seconds), REFILL);
    const { readyCount } = this.line;
    return readyCount * 2 <= wanted ? wanted - readyCount : 0;
  }

  tryAdmit(call: RoutedCall): Ticket | undefined {
    this.host.reporting.add(this);
    if (this.line.readyCount > 0 || !this.ownership.maySend) return undefined;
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
    if (this.ownership.isShut || (this.line.size >= most && !run.mustStay)) return false;
    this.line.add(waiter, run.isUnderWay);
    if (this.line.readyCount === 1) this.schedule();
    return true;
  }

  leave(waiter: Waiter): void {
    this.line.delete(waiter);
  }

  /** Waiting spends no retry, so a limiter that is shut leaves the question to whoever sends. */
  allowsResend(call: RoutedCall): boolean {
    return this.ownership.isShut || this.controller.allowsResend(call, monotonic());
  }

  /** The outage that this try of a write must be kept out of, if there is one. */
  outageFor(call: RoutedCall): Outage | undefined {
    const { breakers } = this.controller;
    if (!breakers.isOpenFor(call) || this.ownership.isShut) return undefined;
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
    if (this.ownership.terms.owner === null && this.controller.constrained) this.host.onNeedsOwner();
    this.pump();
  }

  /** A run has been parked in the wait queue. */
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
    const { ownership, controller } = this;
    const { breakers } = controller;
    const former = ownership.terms;
    ownership.update(restriction);
    const { owner, cutRate, openCircuits, resumedAt } = ownership.terms;
    controller.setControls(ownership.terms);
    // What it learned before another worker took over is out of date.
    if (former.owner !== null && former.owner !== owner) controller.forget();
    if (ownership.isOwnedElsewhere) breakers.forget();
    if (restriction && owner === null) {
      if (cutRate !== null && !controller.isCut) controller.adopt(cutRate, monotonic());
      if (openCircuits !== null && !breakers.hasOpenCircuit)
        breakers.adopt(JSON.parse(openCircuits) as OpenCircuits, restriction, monotonic());
    }
    if (resumedAt !== null) this.noteResume(resumedAt);
    // A destination that has no other restriction is not read, so it comes with no time.
    else if (former.paused && !this.isPaused) this.noteResume(clock.now());
    if (isOrphaned(ownership.terms) || ownership.isOwner) this.host.reporting.add(this);
    if (restriction?.retryAfterMs && !ownership.isOwner)
      controller.obeyRetryAfter(monotonic() + restriction.retryAfterMs);
    this.pump();
  }

  /** Serves the queue or, if the limiter is shut, sends whoever waits back to the wait queue. */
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

  /** What has changed since the last report. It leaves the active limiters once nothing more can. */
  takeReport(): { report?: LimiterReport; samples: SampleReport[] } {
    const { name, traffic, controller, ownership } = this;
    const now = monotonic();
    const { inFlight, retryAfterUntil } = controller.snapshot(now);
    const waiting = this.line.size;
    const isBusy = inFlight + waiting > 0;
    const owns = this.wantsToOwn(inFlight, now);
    const rate = ownership.isOwnedElsewhere ? 0 : controller.perSecond;
    const cutRate = controller.isCut && !ownership.isOwnedElsewhere ? rate : null;
    const hasAnswers = traffic.seconds.length > 0;
    const { hasOpenCircuit } = controller.breakers;
    const openCircuits = hasOpenCircuit ? JSON.stringify(controller.breakers.openCircuits) : null;
    const foundNews = cutRate !== ownership.terms.cutRate || openCircuits !== ownership.terms.openCircuits;
    const termsChanged = owns !== ownership.isOwner || (owns && foundNews);
    const down =
      hasAnswers || (hasOpenCircuit && controller.isDown && !this.wasDown) ? controller.isDown : null;
    this.wasDown = down ?? this.wasDown;
    const hasNews = down !== null || termsChanged || isBusy !== this.wasBusy;

    if (ownership.isOwner && !owns) ownership.letGo({ cutRate, openCircuits });
    if (!isBusy && !owns) this.host.reporting.delete(this);
    if (isBusy || this.wasBusy) traffic.thisSecond();
    this.wasBusy = isBusy;
    this.traffic = new Traffic();

    const limited = cutRate !== null || rate === ownership.terms.maxRate;
    const samples = traffic.seconds.map((counts) => ({ ...counts, name, rate, limited, inFlight, waiting }));
    if (!hasNews) return { samples };
    const retryAfterMs = retryAfterUntil === null ? null : retryAfterUntil - now;
    return {
      report: { name, owns, cutRate, down, retryAfterMs, openCircuits, ...traffic.agesAt(now) },
      samples,
    };
  }

  private wantsToOwn(inFlight: number, now: number): boolean {
    const { controller, ownership } = this;
    if (!controller.constrained || ownership.isOwnedElsewhere) return false;
    // A worker that is stopping hands it on as soon as its own calls cannot break a cap.
    if (this.host.closed) return inFlight > 0 && ownership.terms.maxConcurrency !== null;
    const knowsLimit = controller.isCut || controller.breakers.hasOpenCircuit;
    return inFlight + this.line.size > 0 || knowsLimit || now - this.usedAt < OWN_IDLE_MS;
  }

  private turnOf({ call }: Waiter, now: number): Turn {
    if (this.ownership.isShut) return 'dismiss';
    if (!this.ownership.maySend) return undefined;
    const verdict = this.controller.breakers.judge(call, now);
    if (verdict === 'send') return this.controller.tryAdmit(call, now);
    return verdict === 'wait' ? 'step aside' : 'dismiss';
  }

  private pollWaitQueue(): void {
    if (monotonic() - this.usedAt > QUEUE_POLL.forMs) return;
    clock.clearTimeout(this.pollTimer);
    this.pollTimer = clock
      .setTimeout(() => {
        this.host.waitQueues.add(this);
        if (this.room > 0) this.host.onRoom();
      }, QUEUE_POLL.everyMs)
      .unref();
  }

  private schedule(): void {
    if (!this.ownership.maySend) return this.host.onNeedsOwner();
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
