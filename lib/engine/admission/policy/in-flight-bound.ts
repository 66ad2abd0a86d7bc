export const START_BOUND = 64;
const MIN_BOUND = 2;
const MAX_BOUND = 2000;
/** The bound while calls spend their time waiting for commits. More would only cost connections and memory. */
const COMMIT_BOUND = 512;
/** The bound while the thread is saturated. More runs in flight only make garbage collection slower. */
const THREAD_BOUND = 192;
/** Shares of a step's slack, the time between its unloaded latency and its timeout. */
const ROOMY = 0.35;
const TIGHT = 0.6;

export interface BoundedSend {
  sequence: number;
  /** How many calls were in flight when it was admitted, itself included. */
  load: number;
}

/**
 * How many calls may be in flight. It keeps a destination that queues without limit from spending all its
 * time on calls that have already timed out. A slow destination is no reason to shrink; one whose answers
 * drift toward the timeout is.
 */
export class InFlightBound {
  size = START_BOUND;
  private burstEnd = 0;
  private meanCallMs = 0;
  private meanCommitMs = 0;

  /** More calls in flight help only while their time goes to the destination, and not to waiting for commits. */
  onTiming(commitMs: number, callMs: number, threadIsSaturated: boolean): void {
    this.meanCommitMs += (commitMs - this.meanCommitMs) / COMMIT_BOUND;
    this.meanCallMs += (callMs - this.meanCallMs) / COMMIT_BOUND;
    const ratio = this.meanCallMs / this.meanCommitMs;
    const most = threadIsSaturated && ratio < 2 ? THREAD_BOUND : ratio < 4 ? COMMIT_BOUND : MAX_BOUND;
    if (this.size > most) this.size -= 2;
  }

  onAnswer(send: BoundedSend, slackUsed: number): void {
    if (slackUsed > TIGHT) this.size = Math.max(MIN_BOUND, Math.min(this.size, send.load * 2) - 0.5);
    // Grow to twice the load that proved fine, or to less once latency shows a queue at the destination.
    const headroom = 2 - Math.max(0, slackUsed) / ROOMY;
    if (slackUsed < ROOMY && this.size < Math.min(MAX_BOUND, send.load * headroom)) this.size += 1;
  }

  /** A route that has not worked lately hangs whatever the load, so its timeouts never cut below `START_BOUND`. */
  onTimeout(send: BoundedSend, workedLately: boolean, lastSequence: number): void {
    if (send.sequence <= this.burstEnd) return;
    this.burstEnd = lastSequence;
    // With so few calls in flight, load cannot have caused the timeout.
    if (send.load <= MIN_BOUND) return;
    this.size = Math.max(workedLately ? MIN_BOUND : START_BOUND, Math.min(this.size, send.load) / 2);
  }

  age(peakLoad: number, fade: number): void {
    if (this.size > START_BOUND) {
      this.size = Math.min(this.size, Math.max(START_BOUND, 2 * peakLoad, Math.floor(this.size * fade)));
    } else if (peakLoad === 0) this.size = START_BOUND - (START_BOUND - this.size) * fade ** 0.1;
  }
}
