import { clock, type Timer } from './clock';

/** How long work may keep the thread before sockets and timers are looked at again. */
const TURN_MS = 10;
/** After long work, whether in one go or in pieces, heavy work rests for this share of the time that it took. */
const REST = { afterMs: 2 * TURN_MS, share: 0.5, mostMs: 100 };
/** Heavy work rests only if another owner has used the thread this recently. */
const COMPANY_MS = 2000;

/** A job may resume an async function. It then returns a promise that settles when that function next waits. */
type Job = () => void | Promise<void>;

interface Queue {
  /** These go first. */
  urgent: Set<Job>;
  jobs: Set<Job>;
  /** It does work that takes much longer than a turn. */
  isHeavy: boolean;
}

/** Node runs a tick that was asked for in a microtask only once no microtask is left. */
const microtasksDone = () => new Promise<void>((done) => queueMicrotask(() => process.nextTick(done)));

/**
 * Shares the thread by time. Work runs at once until it has used up a turn, and then queues behind the other work
 * of its owner, which is usually a workflow. Owners take turns, so none waits for the backlog of another.
 */
export class Turns {
  /** In the order in which they are served. */
  private readonly queues = new Map<string, Queue>();
  private spentMs = 0;
  private jobStartedAt: number | undefined;
  /** Spent on pieces of long work since the last rest. */
  private piecesMs = 0;
  private restUntil = 0;
  private restTimer: Timer | undefined;
  private isScheduled = false;
  private lastOwner: string | undefined;
  private ownerChangedAt = -Infinity;

  constructor(private readonly now = () => clock.monotonic()) {}

  /** Whether the running job has used up its turn. A job that can stop halfway should then `run` the rest later. */
  readonly isOver = (): boolean =>
    this.jobStartedAt !== undefined && this.now() - this.jobStartedAt >= TURN_MS;

  /** How many jobs of `owner` wait. */
  backlog(owner: string): number {
    const queue = this.queues.get(owner);
    return queue ? queue.urgent.size + queue.jobs.size : 0;
  }

  /**
   * Runs `job` now if there is time, and answers true. Otherwise it runs once in a turn of its owner, however often
   * it is asked for. An urgent job holds something that others wait for, and passes its owner's other jobs.
   */
  run(owner: string, job: () => void, isUrgent = false): boolean {
    if (this.spentMs >= TURN_MS || this.queues.has(owner) || this.isOver()) {
      this.enqueue(owner, job, isUrgent);
      return false;
    }
    // A job that another one started is being timed already.
    const isOutermost = this.jobStartedAt === undefined;
    if (isOutermost) this.jobStartedAt = this.now();
    try {
      job();
    } finally {
      if (isOutermost) this.charge(owner);
    }
    return true;
  }

  /** Await it before one long piece of work, which then runs in a turn of `owner`. */
  next(owner: string): Promise<void> {
    return new Promise((resume) => this.enqueue(owner, () => (resume(), microtasksDone()), true));
  }

  /** For a long loop, which awaits the returned function in each round. That waits only when a turn is used up. */
  pacer(owner: string): Pace {
    let resumedAt = this.now();
    const wait = async () => {
      await this.next(owner);
      resumedAt = this.now();
    };
    return () => (this.now() - resumedAt < TURN_MS ? undefined : wait());
  }

  private queueOf(owner: string): Queue {
    let queue = this.queues.get(owner);
    if (!queue) this.queues.set(owner, (queue = { urgent: new Set(), jobs: new Set(), isHeavy: false }));
    return queue;
  }

  private enqueue(owner: string, job: Job, isUrgent: boolean): void {
    const { urgent, jobs, isHeavy } = this.queueOf(owner);
    if (isUrgent) jobs.delete(job);
    (isUrgent || urgent.has(job) ? urgent : jobs).add(job);
    if (!isHeavy || !this.restTimer) this.schedule();
  }

  private charge(owner: string, isPiece = false): void {
    const now = this.now();
    const tookMs = now - this.jobStartedAt!;
    this.jobStartedAt = undefined;
    this.spentMs += tookMs;
    if (owner !== this.lastOwner && this.lastOwner !== undefined) this.ownerChangedAt = now;
    this.lastOwner = owner;
    // A light run needs several round trips, and would otherwise wait for long work in each of them.
    if (now - this.ownerChangedAt < COMPANY_MS) {
      const longMs = isPiece ? (this.piecesMs += tookMs) : tookMs;
      if (longMs > REST.afterMs || (isPiece && tookMs >= TURN_MS)) this.queueOf(owner).isHeavy = true;
      if (longMs > REST.afterMs) {
        this.piecesMs = 0;
        this.restUntil = now + Math.min(longMs * REST.share, REST.mostMs);
      }
    }
    if (this.spentMs >= TURN_MS) this.schedule();
  }

  private readonly schedule = (): void => {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => void this.serve().finally(this.endTurn));
  };

  private async serve(): Promise<void> {
    clock.clearTimeout(this.restTimer);
    this.restTimer = undefined;
    this.spentMs = 0;
    for (const [owner, queue] of [...this.queues]) {
      if (this.spentMs >= TURN_MS) break;
      if (this.rests(queue)) continue;
      for (const jobs of [queue.urgent, queue.jobs]) {
        for (const job of jobs) {
          if (this.spentMs >= TURN_MS) break;
          jobs.delete(job);
          this.jobStartedAt = this.now();
          const resumed = job();
          if (resumed) await resumed;
          this.charge(owner, resumed !== undefined);
        }
      }
      const isDone = this.backlog(owner) === 0 && !this.rests(queue);
      this.queues.delete(owner);
      if (!isDone) this.queues.set(owner, queue);
    }
  }

  private readonly endTurn = (): void => {
    // Work that sockets and timers start before the next turn gets a full turn's time.
    this.spentMs = 0;
    this.jobStartedAt = undefined;
    this.isScheduled = false;
    if ([...this.queues.values()].some((queue) => !this.rests(queue))) this.schedule();
    else if (this.queues.size > 0)
      this.restTimer = clock.setTimeout(this.schedule, this.restUntil - this.now());
  };

  private rests({ isHeavy }: Queue): boolean {
    return isHeavy && this.now() < this.restUntil;
  }
}

export type Pace = () => Promise<void> | undefined;

/** There is one thread, so one of these serves the process. */
export const turns = new Turns();
