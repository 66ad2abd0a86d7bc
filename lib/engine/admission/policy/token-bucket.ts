/** Spaces events out to a rate that may change from one call to the next. */
export class TokenBucket {
  private emptyAt = -Infinity;

  constructor(
    private tokens: number,
    private filledAt: number,
  ) {}

  refill(perSecond: number, capacity: number, now: number): void {
    this.tokens = Math.min(capacity, this.tokens + (Math.max(0, now - this.filledAt) * perSecond) / 1000);
    this.filledAt = now;
  }

  get isEmpty(): boolean {
    // Without the margin, rounding could leave a caller who waited `msUntilToken` just short.
    return this.tokens < 0.999;
  }

  take(): boolean {
    const taken = !this.isEmpty;
    if (taken) this.tokens -= 1;
    if (this.isEmpty) this.emptyAt = this.filledAt;
    return taken;
  }

  /** Takes a token even if there is none, and answers how many milliseconds it takes to earn it. */
  borrow(perSecond: number): number {
    const waitMs = this.msUntilToken(perSecond);
    this.tokens -= 1;
    return waitMs;
  }

  /** Whether the bucket was empty a moment ago. Tokens are taken in bunches, and only the last one empties it. */
  get isRunningLow(): boolean {
    return this.filledAt - this.emptyAt < 100;
  }

  drain(): void {
    this.tokens = Math.min(0, this.tokens);
  }

  msUntilToken(perSecond: number): number {
    return this.isEmpty ? ((1 - this.tokens) * 1000) / perSecond : 0;
  }
}
