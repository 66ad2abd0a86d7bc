import type { Logger } from 'pino';
import { clock, type Timer } from '@/lib/core/clock';

const STUCK = { failures: 4, ms: 30_000 };

/** Runs `work` again and again, never twice at once: after a pause, or at once when asked. */
export class Repeater {
  private timer: Timer | undefined;
  private running: Promise<void> | undefined;
  private again = false;
  /** Failures in a row. */
  private failures = 0;
  private workingSince = Infinity;
  private stopped = false;
  private endedAt = -Infinity;

  constructor(
    private readonly name: string,
    private readonly everyMs: number,
    private readonly log: Logger,
    private readonly work: () => Promise<unknown>,
  ) {}

  get idleMs(): number {
    return this.running ? 0 : clock.monotonic() - this.endedAt;
  }

  /** The work keeps failing, or does not return. */
  get isStuck(): boolean {
    return this.failures >= STUCK.failures || clock.monotonic() - this.workingSince > STUCK.ms;
  }

  readonly runSoon = (): void => {
    this.again = true;
    if (!this.stopped) this.running ??= this.run();
  };

  async stop(): Promise<void> {
    this.stopped = true;
    clock.clearTimeout(this.timer);
    await this.running;
  }

  private async run(): Promise<void> {
    clock.clearTimeout(this.timer);
    do {
      await new Promise(setImmediate);
      this.again = false;
      this.workingSince = clock.monotonic();
      try {
        await this.work();
        this.failures = 0;
      } catch (error) {
        // Once for each spell of failures, or an outage of the database would fill the log.
        if (this.failures++ === 0) this.log.error({ err: error, job: this.name }, 'A background job failed');
      }
      this.workingSince = Infinity;
    } while (this.again && this.failures === 0 && !this.stopped);
    this.running = undefined;
    this.endedAt = clock.monotonic();
    if (!this.stopped) this.timer = clock.setTimeout(this.runSoon, this.everyMs);
  }
}
