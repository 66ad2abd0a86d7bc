import { clock } from '@/lib/core/clock';
import { MIB } from '@/lib/core/limits';
import { turns as threadTurns } from '@/lib/core/turns';
import { needsLaterRelease } from '@/lib/run/known-events';
import type { Gates } from '../admission/gates';
import { isOverflowLane } from '../admission/overflow-lane';
import type { Committer } from '../commits/committer';
import { Repeater } from '../jobs/repeater';
import type { Lease } from '../leases/lease';
import { releaseUnheldRuns } from '../leases/workers';
import type { Holdings } from '../runs/holdings';
import type { EngineServices } from '../services';
import { type Claim, claimRuns, putBackRuns } from './claim';
import { loadMail, loadRuns, parseMail, type StoredRun } from './load-runs';
import { clearAfterProbation, survive } from './probation';
import { whyNotLoaded } from './quarantine';
import { claimSuspects } from './suspects';

/** Only work that another process left waits for a poll. */
const POLL_MS = 500;
const RECONCILE_MS = 60_000;
const STARVED_MS = 60_000;
const MOST_DUE = 256;
const MOST_FROM_LANES = 512;
/** The next claim waits until this much is loaded and parsed, and so does a light run that has just come due. */
const MOST_BYTES = MIB;

/** Takes parked runs whose time, turn or mail has come, and brings mail to the runs that are held. */
export class Claimer {
  private readonly loop: Repeater;
  /** The lanes that runs were parked in since the last claim was sent, which it may not have seen. */
  private readonly parkedIn = new Set<string>();
  private surveyAt = 0;
  /** When a claim last took a run, or found none due. */
  private servedAt = clock.monotonic();
  private reconcileAt = clock.now() + RECONCILE_MS;

  constructor(
    private readonly services: EngineServices,
    private readonly parts: { lease: Lease; gates: Gates; holdings: Holdings; committer: Committer },
  ) {
    this.loop = new Repeater('claim', POLL_MS, services.log, () => this.claim());
  }

  get isStuck(): boolean {
    return this.loop.isStuck;
  }

  /** Runs are due, and it has long taken none. */
  get isStarved(): boolean {
    return clock.monotonic() - this.servedAt > STARVED_MS;
  }

  /** Claims now and from then on: at the start, and when a gate has room for more of its lane. */
  refill(): void {
    this.loop.runSoon();
  }

  noteParked(lane: string): void {
    if (needsLaterRelease(lane)) {
      return this.services.log.warn(
        { lane },
        'A run holds what a later release wrote, and waits for a worker of that release',
      );
    }
    this.parkedIn.add(lane);
    if (isOverflowLane(lane)) this.parts.holdings.backpressure.noteParked(lane);
    else this.parts.gates.of(lane).noteBacklog();
  }

  /** There may be mail, or runs in lanes that this worker has not heard of. */
  survey(): void {
    this.surveyAt = 0;
    this.loop.runSoon();
  }

  stop(): Promise<void> {
    this.parts.holdings.spawns.noteBacklogs([]);
    return this.loop.stop();
  }

  private async claim(): Promise<void> {
    const { db, catalog } = this.services;
    const { lease, holdings, committer } = this.parts;
    if (committer.trouble !== undefined) return;
    const { workerId } = lease;
    const now = clock.now();
    if (now >= this.reconcileAt) {
      await committer.betweenCommits(() => releaseUnheldRuns(db.engine, lease.workerId, holdings.ids()));
    }
    const reconcileAt = now >= this.reconcileAt ? now + RECONCILE_MS : this.reconcileAt;
    // If anything below throws, runs may be claimed and not held.
    this.reconcileAt = 0;

    const survey = now >= this.surveyAt;
    if (survey) this.surveyAt = now + POLL_MS / 2;
    const due = holdings.isFull ? 0 : MOST_DUE;
    const lanes = this.rooms();
    // A run that is due before the next poll waits out the rest in memory, and so wakes on time.
    const dueBy = holdings.wantsRoom ? now : now + POLL_MS;
    this.parkedIn.clear();
    const { blockedQueues } = holdings.spawns;
    const claim = await claimRuns(db.engine, {
      workerId,
      blockedQueues,
      dueBy,
      due,
      lanes,
      maxBytes: MOST_BYTES,
      survey,
    });
    if (!claim || claim.epoch === null) return committer.heartbeat();
    if (claim.epoch > catalog.epoch) await catalog.refresh();
    this.noteLanes(claim, lanes);
    // Parents that wait for a backlog take up memory, which the claims that would end it may need.
    if (holdings.wantsRoom) holdings.spawns.noteBacklogs([]);
    else holdings.spawns.noteBacklogs(claim.backlogs ?? [], holdings.backpressure.overflowing);
    if (claim.ids || !claim.backlogs) this.servedAt = clock.monotonic();
    if (claim.ids) {
      const crashed = await this.adopt(claim.ids, claim.turns ?? [], workerId);
      if (crashed.length > 0) void clearAfterProbation(this.services, this.parts, workerId, crashed);
    }
    if (claim.suspects && !holdings.isFull) await this.trySuspects(workerId, claim.ids ?? []);
    this.reconcileAt = reconcileAt;

    for (const { id, mail } of claim.mailed ? await loadMail(db.engine, claim.mailed) : []) {
      holdings.get(id)?.receive(parseMail(mail));
    }
    const mayBeMoreDue = claim.ids && claim.backlogs?.some((queue) => !blockedQueues.includes(queue));
    const hasRoom = this.rooms().size > 0;
    if (mayBeMoreDue || hasRoom || (claim.bytes ?? 0) >= MOST_BYTES) this.loop.runSoon();
  }

  /** How many runs to take from each lane. */
  private rooms(): Map<string, number> {
    const { gates, holdings } = this.parts;
    if (holdings.isFull) return new Map();
    const rooms = gates.rooms(MOST_FROM_LANES);
    for (const [lane, count] of holdings.backpressure.rooms(holdings.wantsRoom)) rooms.set(lane, count);
    return rooms;
  }

  private noteLanes(claim: Claim, asked: Map<string, number>): void {
    const { gates, holdings } = this.parts;
    for (const lane of claim.lanes ?? []) {
      if (isOverflowLane(lane)) holdings.backpressure.noteBacklog(lane);
      else if (!needsLaterRelease(lane)) gates.of(lane).hasBacklog = true;
    }
    if ((claim.bytes ?? 0) >= MOST_BYTES) return;
    const missing = new Map(asked);
    for (const turn of claim.turns ?? []) if (turn !== null) missing.set(turn, (missing.get(turn) ?? 0) - 1);
    for (const [lane, count] of missing) {
      if (this.parkedIn.has(lane)) continue;
      if (isOverflowLane(lane)) holdings.backpressure.noteRefilled(lane, count > 0);
      else if (count > 0) gates.of(lane).hasBacklog = false;
    }
  }

  /** It first survives the runs that it has just taken, and then claims no others, so that a death points to these. */
  private async trySuspects(workerId: number, justTaken: string[]): Promise<void> {
    await survive(this.parts.holdings, justTaken);
    const ids = await claimSuspects(this.services.db.engine, workerId);
    if (ids.length === 0) return;
    await clearAfterProbation(this.services, this.parts, workerId, await this.adopt(ids, [], workerId));
    this.survey();
  }

  /** Answers with those of the runs whose last worker was lost. */
  private async adopt(ids: string[], turns: (string | null)[], workerId: number): Promise<string[]> {
    const { lease, holdings, committer } = this.parts;
    const { engine } = this.services.db;
    const found = await loadRuns(engine, ids, MOST_BYTES);
    const isLeftOut = (run: StoredRun) => !run.isLoaded && !whyNotLoaded(run);
    const stored = found.filter((run) => !isLeftOut(run));
    if (stored.length < found.length) {
      await putBackRuns(engine, workerId, found.filter(isLeftOut));
      this.loop.runSoon();
    }
    const graphs = await holdings.graphsOf(stored);
    // A run can be claimed back before the commit that parked it has answered.
    if (ids.some((id) => holdings.get(id))) await committer.betweenCommits();
    const turnOf = new Map(ids.map((id, index) => [id, turns[index] ?? undefined]));
    const pace = threadTurns.pacer('claims');
    for (const run of stored) {
      await pace();
      if (workerId !== lease.workerId) return [];
      holdings.adopt(run, graphs, turnOf.get(run.id));
    }
    return stored.filter(({ crashes }) => crashes > 0).map(({ id }) => id);
  }
}
