/** Every worker runs every job, so each is idempotent or takes a transaction-level advisory lock. */
export interface BackgroundJob {
  name: string;
  /** The pause between the end of one run and the start of the next. */
  everyMs: number;
  /**
   * A cheap SQL condition that is true when the job may have work. A job that has one runs only while it is true, and
   * otherwise every 30 s. A false alarm costs one run of the job.
   */
  pendingWork?: string;
  /** What health says while the job is stuck. Without it, a stuck job is only logged. */
  troubleIfStuck?: string;
  /** Answering `true` says that work is left, so the job runs again whatever `pendingWork` finds. */
  run(): Promise<unknown>;
}
