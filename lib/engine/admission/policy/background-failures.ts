/** The share of failures that is tolerated of any destination. */
const BASE_SHARE = 0.03;
/** How many failures beyond the tolerated share cause a cut: before and after a background share is known. */
const BASE_EXCESS = 2;
const EXCESS = 8;
/**
 * Under a real limit the share of successes grows with each cut, so one descent holds fewer than seven cuts
 * that follow a success (the sum of 0.85^n), however far it goes.
 */
const FUTILE_CUTS = 8;
const MEMORY = 200;

/**
 * Tells a rate limit from 503s and timeouts that come at any rate: a bad node, one broken record. Cutting
 * does not cure those, and would end with the rate at its floor.
 */
export class BackgroundFailures {
  private tolerated = BASE_SHARE;
  private excess = 0;
  private cuts = 0;
  private lastRate = Infinity;
  // Counted over the present series of cuts or, once a background share is known, over about `MEMORY` answers.
  private failures = 0;
  private answers = 0;

  onServed(): void {
    this.count(0);
    this.excess = Math.max(0, this.excess - this.tolerated);
    if (this.isKnown && this.answers >= MEMORY / 2) {
      this.tolerated = Math.max(BASE_SHARE, Math.min(this.tolerated, 1.5 * this.toleranceNeeded()));
    }
  }

  /** Counts a failure, and answers whether it is within the background. */
  explains(): boolean {
    this.count(1);
    const allowed = this.isKnown ? EXCESS : BASE_EXCESS;
    this.excess = Math.min(allowed + 1, this.excess + 1 - this.tolerated);
    return this.excess <= allowed;
  }

  /** Notes a cut that followed a success, and answers whether cutting has proved futile. */
  isFutile(rateAfterCut: number): boolean {
    const fell = rateAfterCut < this.lastRate * 0.95;
    this.lastRate = rateAfterCut;
    this.cuts = fell ? this.cuts + 1 : Math.max(0, this.cuts - 2);
    if (this.cuts <= 1 && !this.isKnown) this.failures = this.answers = 0;
    if (this.cuts < FUTILE_CUTS) return false;
    this.tolerated = Math.max(this.tolerated, this.toleranceNeeded());
    this.cuts = this.excess = 0;
    return true;
  }

  private get isKnown(): boolean {
    return this.tolerated > BASE_SHARE;
  }

  private toleranceNeeded(): number {
    const share = this.failures / this.answers;
    return Math.min(2 * share, (1 + share) / 2);
  }

  private count(failures: number): void {
    const kept = this.answers < MEMORY ? 1 : 1 - 1 / MEMORY;
    this.failures = this.failures * kept + failures;
    this.answers = this.answers * kept + 1;
  }
}
