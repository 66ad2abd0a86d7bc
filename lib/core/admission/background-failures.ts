/**
 * Under a real limit the share of successes grows with each cut, so one descent holds about seven cuts that
 * follow a success (the sum of 0.85^n), however far it goes.
 */
const FUTILE_CUTS = 12;
/** Failures beyond the tolerated share that it takes to cut again. */
const EXCESS = 6;
const MEMORY = 200;

/**
 * Tells a rate limit from 503s and timeouts that come at any rate: a bad node, one broken record. Cutting
 * does not cure those, and would end with the rate at its floor.
 */
export class BackgroundFailures {
  private tolerated = 0;
  private excess = 0;
  private cuts = 0;
  private lastRate = Infinity;
  // Of the current descent or, once a share is tolerated, of the recent past.
  private failures = 0;
  private answers = 0;

  onServed(): void {
    this.count(0);
    if (this.tolerated === 0) return;
    this.excess = Math.max(0, this.excess - this.tolerated);
    if (this.answers >= MEMORY / 2) this.tolerated = Math.min(this.tolerated, 1.25 * this.toleranceNeeded());
    if (this.failures < 0.1) this.tolerated = 0;
  }

  /** Counts a failure, and answers whether it is within the background. */
  explains(): boolean {
    this.count(1);
    if (this.tolerated === 0) return false;
    this.excess = Math.min(EXCESS + 1, this.excess + 1 - this.tolerated);
    return this.excess <= EXCESS;
  }

  /** Notes a cut that followed a success, and answers whether cutting has proved futile. */
  isFutile(rateAfterCut: number): boolean {
    if (rateAfterCut > this.lastRate * 0.97 && rateAfterCut > 1) {
      this.cuts = Math.max(0, this.cuts - 2);
      if (this.cuts === 0 && this.tolerated === 0) this.failures = this.answers = 0;
    } else this.cuts += 1;
    this.lastRate = rateAfterCut;
    if (this.cuts < FUTILE_CUTS) return false;
    this.tolerated = this.toleranceNeeded();
    this.cuts = this.excess = 0;
    return true;
  }

  private toleranceNeeded(): number {
    const share = this.failures / this.answers;
    return Math.min(2 * share, (1 + 2 * share) / 3 + 0.1, 0.95);
  }

  private count(failures: number): void {
    const kept = this.answers < MEMORY ? 1 : 1 - 1 / MEMORY;
    this.failures = this.failures * kept + failures;
    this.answers = this.answers * kept + 1;
  }
}
