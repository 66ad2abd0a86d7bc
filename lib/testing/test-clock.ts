import { performance } from 'node:perf_hooks';
import { clock, type Timer, type TimeSource } from '@/lib/core/clock';
import type { Sql } from '@/lib/db/database';
import { setDatabaseClock } from './database-clock';
import { inFlight } from './in-flight';

/** A timer that is nearer than this fires sooner than a skip could be made. */
const LEAST_SKIP_MS = 4;

class TestTimer implements Timer {
  real: NodeJS.Timeout | undefined;
  keepsProcess = true;

  constructor(
    readonly run: () => void,
    readonly dueAt: number,
  ) {}

  unref(): this {
    this.keepsProcess = false;
    this.real?.unref();
    return this;
  }
}

/** A test that wants to check its condition again, though not before `notBefore`. */
interface Watcher {
  notBefore: number;
  wake(): void;
}

/**
 * The time of the tests. It runs as usual, but skips to the next timer whenever nothing else can happen: every running
 * test is waiting, no query or request is in flight, and the event loop has gone idle. So a backoff takes a few
 * milliseconds, timers still fire in order, and a slow machine only makes the skips come later.
 */
class TestClock implements TimeSource {
  /** Tests of one file may run together, and none may skip time under another. */
  runningTests = 0;
  private waits = 0;
  private maySkip = false;
  private skippedMs = 0;
  /** Each file starts at the machine's date. Only the monotonic time keeps what earlier files skipped. */
  private skippedEarlierMs = 0;
  private skipping: Promise<void> | undefined;
  private idleCheck: NodeJS.Timeout | undefined;
  private isDisturbed = false;
  private readonly timers = new Set<TestTimer>();
  private readonly watchers = new Set<Watcher>();
  private readonly engines = new Set<object>();
  private readonly databases = new Set<Sql>();

  constructor() {
    inFlight.on('change', () => this.checkSoon());
  }

  startFile(): void {
    this.skippedEarlierMs += this.skippedMs;
    this.skippedMs = this.waits = this.runningTests = 0;
    this.maySkip = true;
    this.engines.clear();
    this.databases.clear();
    inFlight.start();
    clock.use(this);
  }

  /** For the rest of this file, whose servers or databases cannot follow a skip. */
  keepRealTime(): void {
    this.maySkip = false;
  }

  wallTime(): number {
    return Date.now() + this.skippedMs;
  }

  monotonic(): number {
    // The global, which `vi.useFakeTimers` replaces.
    return globalThis.performance.now() + this.skippedMs + this.skippedEarlierMs;
  }

  setTimeout(run: () => void, ms: number): Timer {
    const timer = new TestTimer(run, this.monotonic() + ms);
    this.timers.add(timer);
    this.arm(timer, ms);
    return timer;
  }

  clearTimeout(timer: Timer): void {
    this.timers.delete(timer as TestTimer);
    clearTimeout((timer as TestTimer).real);
  }

  /** Keeps a database's `now()` with this clock, until the function that it returns is called. */
  async addDatabase(sql: Sql): Promise<() => Promise<void>> {
    await this.skipping;
    this.databases.add(sql);
    if (this.skippedMs > 0) await this.setTimeOf(sql, this.skippedMs);
    return async () => {
      this.databases.delete(sql);
      await this.skipping;
    };
  }

  /** Time skips only while an engine runs in this process. Call the function that it returns when the engine stops. */
  addEngine(): () => void {
    const engine = {};
    this.engines.add(engine);
    return () => void this.engines.delete(engine);
  }

  /** Lets time skip while a test awaits `event`. */
  async waitFor<Value>(event: Promise<Value>): Promise<Value> {
    this.waits++;
    this.checkSoon();
    try {
      return await event;
    } finally {
      this.waits = Math.max(0, this.waits - 1);
    }
  }

  /**
   * Resolves when the engine next comes to rest, at least `leastMs` from now. An engine that stays busy or is in another
   * process gives no such sign, so it also resolves after `mostRealMs`.
   */
  async nextRest(leastMs: number, mostRealMs: number): Promise<void> {
    let wake!: () => void;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const watcher = { notBefore: this.monotonic() + leastMs, wake };
    const fallback = setTimeout(wake, mostRealMs);
    this.watchers.add(watcher);
    await this.waitFor(woken);
    this.watchers.delete(watcher);
    clearTimeout(fallback);
    await this.skipping;
  }

  private arm(timer: TestTimer, ms: number): void {
    clearTimeout(timer.real);
    timer.real = setTimeout(() => {
      // The databases are ahead during a skip, which sets every timer again when it ends.
      if (this.skipping) return;
      this.timers.delete(timer);
      this.checkSoon();
      timer.run();
    }, ms);
    if (!timer.keepsProcess) timer.real.unref();
  }

  private get isEveryTestWaiting(): boolean {
    return this.waits + inFlight.longPollCount >= Math.max(1, this.runningTests);
  }

  /** The loop counts idle time only when no socket, immediate or promise has work for it. */
  private checkSoon(): void {
    this.isDisturbed = true;
    if (this.idleCheck || this.skipping || this.engines.size === 0 || !this.isEveryTestWaiting) return;
    this.isDisturbed = false;
    const { idle } = performance.eventLoopUtilization();
    this.idleCheck = setTimeout(() => {
      this.idleCheck = undefined;
      if (this.isDisturbed || performance.eventLoopUtilization().idle === idle) this.checkSoon();
      else if (this.isEveryTestWaiting && inFlight.isEmpty) this.useRest();
    }, 1);
  }

  private useRest(): void {
    const now = this.monotonic();
    const due = [...this.watchers].filter(({ notBefore }) => notBefore <= now);
    for (const { wake } of due) wake();
    if (due.length > 0 || !this.maySkip || this.engines.size === 0) return;
    let nextAt = Infinity;
    for (const { dueAt } of this.timers) nextAt = Math.min(nextAt, dueAt);
    if (nextAt < Infinity && nextAt - now >= LEAST_SKIP_MS)
      this.skipping = this.skip(Math.floor(nextAt - now) - 1);
  }

  private async skip(ms: number): Promise<void> {
    const databases = [...this.databases];
    await Promise.all(databases.map((sql) => this.setTimeOf(sql, this.skippedMs + ms)));
    this.skippedMs += ms;
    this.skipping = undefined;
    const now = this.monotonic();
    for (const timer of this.timers) this.arm(timer, Math.max(0, Math.ceil(timer.dueAt - now)));
  }

  private async setTimeOf(sql: Sql, skippedMs: number): Promise<void> {
    // A test may have broken its database on purpose.
    if (!(await setDatabaseClock(sql, skippedMs).catch(() => false))) this.keepRealTime();
  }
}

export const testClock = new TestClock();
