import { performance } from 'node:perf_hooks';
import { clock } from '@/lib/core/clock';

const SAMPLE_MS = 250;
const SATURATED = 0.8;

/** Whether this thread has lately been too busy to gain from more calls in flight. */
export class ThreadLoad {
  private sample = performance.eventLoopUtilization();
  private sampledAt = clock.monotonic();
  private wasSaturated = false;

  isSaturated(now: number): boolean {
    if (now - this.sampledAt >= SAMPLE_MS) {
      const sample = performance.eventLoopUtilization();
      this.wasSaturated = performance.eventLoopUtilization(sample, this.sample).utilization > SATURATED;
      this.sample = sample;
      this.sampledAt = now;
    }
    return this.wasSaturated;
  }
}
