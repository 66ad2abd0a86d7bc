/** The database's time at some moment between `askedAt` and `answeredAt`, which are from `performance.now()`. */
export interface ClockReading {
  time: number;
  askedAt: number;
  answeredAt: number;
}

/**
 * The database's time, without a round trip. Every process stamps and compares times by it, so that a machine whose
 * own clock is wrong neither wakes a run early nor misleads the others. Between readings it counts on the monotonic
 * clock, which setting the machine's time does not move.
 */
export class Clock {
  /** Unset until the first reading. The embedded database needs none, since its clock is this machine's. */
  private offset: number | undefined;

  /** Milliseconds since 1970. */
  now(): number {
    return this.offset === undefined ? Date.now() : Math.floor(performance.now() + this.offset);
  }

  /**
   * A reading only bounds the offset, and the clock moves no further than into those bounds. So a reading that a busy
   * thread or database delayed has wide bounds, and changes nothing.
   */
  correct({ time, askedAt, answeredAt }: ClockReading): void {
    const believed = this.offset ?? Date.now() - performance.now();
    this.offset = Math.min(Math.max(believed, time - answeredAt), time - askedAt);
  }
}

export const clock = new Clock();
