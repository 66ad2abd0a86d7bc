import type { Logger } from 'pino';

const STUCK = { failures: 4, ms: 30_000 };

/** Runs `work` again and again, never twice at once: after a pause, or at once when asked. */
export class Loop {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private again = false;
  /** In a row. */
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

  get restedMs(): number {
    return this.running ? 0 : performance.now() - this.endedAt;
  }

  /** Its work keeps failing, or does not return. */
  get isStuck(): boolean {
    return this.failures >= STUCK.failures || performance.now() - this.workingSince > STUCK.ms;
  }

  readonly runSoon = (): void => {
    this.again = true;
    if (!this.stopped) this.running ??= this.run();
  };

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.running;
  }

  private async run(): Promise<void> {
    clearTimeout(this.timer);
    do {
      await new Promise(setImmediate);
      this.again = false;
      this.workingSince = performance.now();
      try {
        await this.work();
        this.failures = 0;
      } catch (error) {
        // Once for each spell of failures, or an outage of the database would fill the log.
        if (this.failures++ === 0)
          this.log.error({ err: error, loop: this.name }, 'A background loop failed');
      }
      this.workingSince = Infinity;
    } while (this.again && this.failures === 0 && !this.stopped);
    this.running = undefined;
    this.endedAt = performance.now();
    if (!this.stopped) this.timer = setTimeout(this.runSoon, this.everyMs);
  }
}
