import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '@/lib/contracts/runs';
import { StaleRouting } from '@/lib/db/engine/insert-runs';
import { dismissAllOtherWorkers, dismissSilentWorkers, resignWorker } from '@/lib/db/engine/workers';
import { readJobs } from '@/lib/db/recoveries/jobs';
import type { Context, EnginePort, EngineStats } from '@/lib/operations/context';
import { advanceJob } from '@/lib/operations/recoveries/advance-job';
import { RECOVERY_CHORE } from '@/lib/operations/recoveries/recoveries';
import type { RoutedRun } from '@/lib/operations/runs/route-run';
import { DestinationSync } from './admission/destination-sync';
import { Gates } from './admission/gates';
import { Backpressure } from './backpressure';
import { CHORES } from './chores';
import { Rota } from './chores/rota';
import { schedules } from './chores/schedules';
import { Claimer } from './claimer';
import { type CommitListener, Committer } from './committer';
import type { PendingChange } from './held-run';
import { Holdings } from './holdings';
import { HEARTBEAT_MS, Lease, LEASE_MS } from './lease';
import { SpawnLimiter } from './spawn-limiter';
import { describeNewRun, Starts } from './starts';
import { unrecordedChange } from './unrunnable';
import { Waiters } from './waiters';

const WAITER_POLL_MS = 250;

/** One worker. The invariants that its parts keep together are in docs/architecture.md. */
export class Engine implements EnginePort, CommitListener {
  readonly context: Context;
  private readonly lease = new Lease();
  private readonly starts = new Starts();
  private readonly waiters = new Waiters();
  private readonly gates = new Gates(
    this.lease,
    () => this.claimer.refill(),
    () => this.destinations.soon(),
  );
  private readonly backpressure = new Backpressure(() => this.claimer.refill());
  private readonly spawns = new SpawnLimiter(() => this.claimer.refill());
  private readonly destinations: DestinationSync;
  private readonly holdings: Holdings;
  private readonly committer: Committer;
  private readonly claimer: Claimer;
  private readonly rota: Rota;
  private readonly endedRuns: Record<string, number> = {};
  private heartbeat: NodeJS.Timeout | undefined;
  private stopping: Promise<void> | undefined;

  constructor(services: Omit<Context, 'engine'>) {
    const context = (this.context = { ...services, engine: this });
    const { lease, gates } = this;
    const committer = (this.committer = new Committer(context, lease, this));
    const holdings = (this.holdings = new Holdings(context, gates, this.spawns, this.backpressure, (run) =>
      committer.add(run),
    ));
    this.claimer = new Claimer(context, { lease, gates, holdings, committer });
    this.destinations = new DestinationSync(context, gates);
    const isHeld = (id: string) => holdings.get(id) !== undefined;
    this.rota = new Rota(context, [
      { name: 'waiters', everyMs: WAITER_POLL_MS, run: ({ db }) => this.waiters.poll(db.engine, isHeld) },
      { name: 'dismiss-workers', everyMs: 500, sign: 'lateWorkers', run: () => this.dismissOthers() },
      ...CHORES,
    ]);
  }

  async open(): Promise<void> {
    const { db } = this.context;
    await this.lease.acquire(db.engine);
    // The folder's lock proves that every other worker of an embedded database is dead.
    if (db.kind === 'embedded') await dismissAllOtherWorkers(db.engine, this.lease.workerId);
    await this.destinations.start();
    this.heartbeat = setInterval(() => {
      if (this.lease.age >= HEARTBEAT_MS * 0.75) this.committer.heartbeat();
      this.starts.giveUpOnOverdue();
      for (const run of this.holdings.all()) if (run.checkCommitDue()) this.committer.add(run);
    }, HEARTBEAT_MS / 2);
    this.claimer.refill();
    this.rota.start();
  }

  async start(routed: RoutedRun, waitMs: number): Promise<Run | 'stored' | 'duplicate'> {
    if (this.committer.trouble !== undefined) throw this.committer.trouble;
    const run = this.holdings.begin(routed);
    const stored = this.starts.expect(run.id);
    run.drive();
    if ((await stored) === 'duplicate') return 'duplicate';
    const ended = run.released && run.machine.ending !== undefined;
    if (ended || waitMs === 0 || this.stopping) return describeNewRun(run, routed.trigger, ended);
    const endedHere = await this.waiters.wait(run.id, waitMs);
    const isUntouched = endedHere === run && !run.machine.state.cancelled;
    return isUntouched ? describeNewRun(run, routed.trigger, true) : 'stored';
  }

  async waitForEnd(id: string, waitMs: number): Promise<void> {
    if (!this.stopping) await this.waiters.wait(id, waitMs);
  }

  wake(): void {
    this.claimer.survey();
  }

  runChoreSoon(name: string): void {
    this.rota.runSoon(name);
  }

  async beginRecovery(id: string): Promise<void> {
    const { db, log } = this.context;
    try {
      for (const job of await readJobs(db, id)) await advanceJob(this.context, job);
    } catch (error) {
      log.warn({ err: error, recovery: id }, 'A recovery could not begin at once');
    }
    this.rota.runSoon(RECOVERY_CHORE);
  }

  syncDestinations(): Promise<void> {
    return this.destinations.now();
  }

  trouble(): string | undefined {
    if (this.stopping) return 'The engine is stopping';
    if (this.committer.trouble !== undefined || !this.lease.isValid)
      return 'The engine cannot store the progress of runs';
    if (this.claimer.isStuck) return 'The engine cannot take up runs, so batches, timers and signals wait';
    if (this.claimer.isStarved)
      return 'The engine has had no room for a minute, so batches, timers and signals wait';
    if (this.rota.isStuck(schedules.name)) return 'The engine cannot fire schedules';
    return undefined;
  }

  stats(): EngineStats {
    return { heldRuns: this.holdings.size, commits: this.committer.commits, endedRuns: this.endedRuns };
  }

  stop(): Promise<void> {
    return (this.stopping ??= this.drain());
  }

  stored(change: PendingChange): void {
    const { id, run, start, park, end, children, tellParent } = change;
    run.noteStored(change);
    if (start) this.starts.settle(id, 'stored');
    if (children || tellParent) this.claimer.survey();
    if (park || end) this.holdings.drop(run);
    else this.holdings.reweigh(run);
    if (park?.lane) this.claimer.noteParked(park.lane);
    if (!end) return;
    this.endedRuns[end.status] = (this.endedRuns[end.status] ?? 0) + 1;
    this.waiters.ended(id, end === run.machine.ending ? run : undefined);
  }

  treeFilled(rootId: string): void {
    this.spawns.noteFullTree(rootId);
  }

  refused({ id, run }: PendingChange, reason: unknown): void {
    this.holdings.drop(run);
    this.starts.settle(id, reason);
  }

  rejected(change: PendingChange, error: unknown): PendingChange {
    this.context.log.error({ err: error, run: change.id }, "The database refused a run's progress");
    change.run.release();
    return unrecordedChange(change, error);
  }

  fenced(): void {
    this.context.log.warn({ runs: this.holdings.size }, 'This worker lost its lease; others have its runs');
    const runs = this.holdings.all();
    // All first, so that none is admitted to a place that another gives up.
    for (const run of runs) run.released = true;
    for (const run of runs) {
      this.holdings.drop(run);
      this.starts.settle(run.id, new StaleRouting());
    }
  }

  private async dismissOthers(): Promise<void> {
    const { db, log } = this.context;
    if (db.kind === 'embedded' || !this.lease.mayJudgeOthers) return;
    const workers = await dismissSilentWorkers(db.engine, this.lease.workerId, LEASE_MS);
    if (workers.length === 0) return;
    log.warn({ workers }, 'Taking up the runs of workers that fell silent');
    this.wake();
  }

  private async drain(): Promise<void> {
    const { holdings, committer, lease } = this;
    holdings.draining = true;
    this.gates.close();
    const loops = Promise.all([this.claimer.stop(), this.rota.stop()]);
    let loopsStopped = false;
    void loops.then(() => (loopsStopped = true));
    for (const run of holdings.all()) run.drive();
    // Once the lease has run out, whatever is unrecorded is another worker's to settle.
    while ((holdings.size > 0 || !loopsStopped) && lease.age < 3 * LEASE_MS) await sleep(10);
    await this.destinations.stop();
    clearInterval(this.heartbeat);
    this.backpressure.stop();
    this.waiters.wakeAll();
    if (committer.trouble !== undefined) return committer.abandon();
    await committer
      .betweenCommits(async () => {
        committer.abandon();
        await resignWorker(this.context.db.engine, lease.workerId);
      })
      .catch((error: unknown) => this.context.log.warn({ err: error }, 'The lease will have to run out'));
  }
}
