import type { EngineServices } from '../services';
import type { BackgroundJob } from './background-job';
import { pendingWorkCheck } from './pending-work';
import { Repeater } from './repeater';

const CHECK_EVERY_MS = 500;
const WITHOUT_WORK_MS = 30_000;

/** Runs the background jobs. One query asks which of them have work, so that an idle worker stays idle. */
export class Scheduler {
  private readonly repeaters = new Map<string, Repeater>();
  private jobs: BackgroundJob[] = [];
  private checker: Repeater | undefined;

  constructor(private readonly services: EngineServices) {}

  async start(jobs: BackgroundJob[]): Promise<void> {
    const { db, log } = this.services;
    this.jobs = jobs;
    const check = pendingWorkCheck(jobs);
    await check.install(db);
    const unfinished = new Set<string>();
    for (const job of jobs) {
      const repeater = new Repeater(
        job.name,
        job.pendingWork ? WITHOUT_WORK_MS : job.everyMs,
        log,
        async () => {
          unfinished.delete(job.name);
          if ((await job.run()) === true) unfinished.add(job.name);
        },
      );
      this.repeaters.set(job.name, repeater);
    }

    this.checker = new Repeater('pending-work check', CHECK_EVERY_MS, log, async () => {
      const [pending] = await check.call(db.engine);
      for (const { name, everyMs } of jobs) {
        const hasWork = unfinished.has(name) || pending?.jobs.includes(name);
        if (hasWork && this.repeaters.get(name)!.idleMs > everyMs - CHECK_EVERY_MS / 2) this.runSoon(name);
      }
    });
    for (const repeater of [this.checker, ...this.repeaters.values()]) repeater.runSoon();
  }

  runSoon(name: string): void {
    this.repeaters.get(name)?.runSoon();
  }

  /** What health reports for the first stuck job. Every job counts as stuck while the pending-work check is. */
  get trouble(): string | undefined {
    const isStuck = (name: string) => this.checker?.isStuck || this.repeaters.get(name)?.isStuck;
    return this.jobs.find(({ name, troubleIfStuck }) => troubleIfStuck && isStuck(name))?.troubleIfStuck;
  }

  async stop(): Promise<void> {
    await Promise.all([this.checker, ...this.repeaters.values()].map(async (repeater) => repeater?.stop()));
  }
}
