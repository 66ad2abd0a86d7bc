/** The database's time at some moment between `askedAt` and `answeredAt`, which are from `monotonic()`. */
export interface ClockReading {
  time: number;
  askedAt: number;
  answeredAt: number;
}

export interface Timer {
  /** Lets the process exit while the timer is set. */
  unref(): Timer;
}

/** Where time and timers come from: this machine, or a test that moves time by itself. */
export interface TimeSource {
  /** Milliseconds since 1970. */
  wallTime(): number;
  monotonic(): number;
  setTimeout(run: () => void, ms: number): Timer;
  clearTimeout(timer: Timer): void;
}

const MACHINE_TIME: TimeSource = {
  wallTime: () => Date.now(),
  monotonic: () => performance.now(),
  setTimeout: (run, ms) => setTimeout(run, ms),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
};

/**
 * The database's time, without a round trip. Every process stamps and compares times by it, so that a machine whose
 * own clock is wrong neither wakes a run early nor misleads the others. Between readings it counts on the monotonic
 * clock, which setting the machine's time does not move.
 */
export class Clock {
  /** Unset until the first reading. The embedded database needs none, since its clock is this machine's. */
  private offset: number | undefined;

  private source = MACHINE_TIME;

  /** Call it while no engine is running. */
  use(source: TimeSource): void {
    this.source = source;
    this.offset = undefined;
  }

  /** Milliseconds since 1970. */
  now(): number {
    return this.offset === undefined ? this.source.wallTime() : Math.floor(this.monotonic() + this.offset);
  }

  /** For durations. It never steps back, and means nothing to another process. */
  monotonic(): number {
    return this.source.monotonic();
  }

  setTimeout(run: () => void, ms: number): Timer {
    return this.source.setTimeout(run, ms);
  }

  clearTimeout(timer: Timer | undefined): void {
    if (timer) this.source.clearTimeout(timer);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.setTimeout(resolve, ms));
  }

  /**
   * A reading only bounds the offset, and the clock moves no further than into those bounds. So a reading that a busy
   * thread or database delayed has wide bounds, and changes nothing.
   */
  correct({ time, askedAt, answeredAt }: ClockReading): void {
    const believed = this.offset ?? this.source.wallTime() - this.monotonic();
    this.offset = Math.min(Math.max(believed, time - answeredAt), time - askedAt);
  }
}

export const clock = new Clock();
