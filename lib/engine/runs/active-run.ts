import type { Reservation } from '@/lib/core/byte-budget';
import { clock, type Timer } from '@/lib/core/clock';
import { type LargeValue, roughSize } from '@/lib/core/large-value';
import { MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { paced } from '@/lib/core/stepwise';
import { turns } from '@/lib/core/turns';
import type { RunEnding } from '@/lib/run/ending';
import type { Mail } from '@/lib/run/events';
import { HistorySize } from '@/lib/run/history-size';
import { upgradeQueueOf } from '@/lib/run/known-events';
import { largeValuesIn } from '@/lib/run/large-fields';
import type { RunMachine } from '@/lib/run/machine/run-machine';
import type { Want } from '@/lib/run/machine/want';
import { setAsideInMail } from '@/lib/run/values/set-aside';
import type { DestinationLimiters } from '../admission/limiters';
import { overflowQueueOf } from '../admission/overflow-queue';
import type { RoutedRun } from '../catalog/route-run';
import type { Parking, RunChange } from '../commits/commit-parts';
import type { NewRun, RunLinks } from '../commits/insert-runs';
import type { StoredMail } from '../mail/read';
import { readMailAfterSenders } from '../mail/signals';
import type { EngineServices } from '../services';
import type { ValueLoader } from '../values/value-loader';
import type { Vault } from '../vault/vault';
import type { Backpressure } from './backpressure';
import { CallRooms } from './call-rooms';
import { RunLoads } from './run-loads';
import { type AnnouncedSend, RunSends } from './run-sends';
import { RunSpawns } from './run-spawns';
import type { SpawnLimiter } from './spawn-limiter';
import { StoredWaits } from './stored-waits';

/** A wait up to this long is spent in memory. It covers every backoff of the HTTP layer. */
const LINGER_MS = 5000;
const WORK_RETRY_MS = 1000;
/** Steps that make no call could otherwise fill memory with large outputs before any commit. */
const MOST_UNSAVED_BYTES = 8 * MIB;

export interface RunHost {
  services: EngineServices;
  limiters: DestinationLimiters;
  spawns: SpawnLimiter;
  loader: ValueLoader;
  backpressure: Backpressure;
  /** Memory is short, or the worker is stopping: park whatever can be parked. */
  readonly wantsRoom: boolean;
  markChanged(run: ActiveRun): void;
}

export interface Arrival {
  vault: Vault;
  links: RunLinks;
  bytes: number;
  /** How many journal rows it has. */
  seq: number;
  /** A recovery wants to know when it gets beyond its failure. */
  recovered?: boolean;
  hasWaits?: boolean;
  history?: HistorySize;
  /** Its machine has an ending and no journal, so it must not be given mail. */
  isQuarantined?: boolean;
  /** It advances at once, even if its workflow is past its share of the thread. */
  isUrgent?: boolean;
  turn?: string;
  unstored?: NewRun;
}

export interface PendingChange extends RunChange {
  run: ActiveRun;
  sends: AnnouncedSend[];
  children?: RoutedRun[];
  /** The large values that its events refer to. */
  largeValues?: LargeValue[];
  /** What its answers hold until the commit is over. */
  answerRooms?: Reservation[];
}

/** A run that this worker holds: serves its machine's wants, and says what to commit and when to let go. */
export class ActiveRun {
  readonly id: string;
  readonly rootId: string;
  readonly workflow: string;
  readonly sends: RunSends;
  /** The machine has the real data. All that leaves it for the database passes through here. */
  readonly vault: Vault;
  bytes: number;
  /** Its park or end has gone to the database, or the lease is lost. It does nothing more. */
  released = false;
  private readonly links: RunLinks;
  private readonly traceId: string;
  private readonly waits: StoredWaits;
  private readonly rooms: CallRooms;
  private readonly history: HistorySize;
  private readonly isQuarantined: boolean;
  private seq: number;
  private unstored: NewRun | undefined;
  private watched: boolean;
  private passed = false;
  private spawns: RunSpawns | undefined;
  private loads: RunLoads | undefined;
  private seenMail: Set<number> | undefined;
  /** Mail that has arrived, and that the machine cannot take yet. */
  private inbox: StoredMail[] = [];
  private readMail: number[] | undefined;
  private parking: Pick<Parking, 'waitQueue' | 'wakeAt'> | undefined;
  private activeAt = clock.now();
  private timer: Timer | undefined;
  private isAdvancing = false;
  private advanceAgain = false;
  private isUrgent: boolean;
  private awaitsTurn = false;
  private isCommitDue = false;

  constructor(
    private readonly host: RunHost,
    readonly machine: RunMachine,
    arrival: Arrival,
  ) {
    this.id = machine.facts.id;
    this.workflow = machine.facts.workflow;
    this.vault = arrival.vault;
    machine.mailReadAt = 0;
    machine.values.mostUnsavedBytes = MOST_UNSAVED_BYTES;
    machine.values.weight.inlineBytes = arrival.bytes;
    this.links = arrival.links;
    this.bytes = arrival.bytes;
    this.seq = arrival.seq;
    this.isUrgent = arrival.isUrgent ?? false;
    this.history = arrival.history ?? new HistorySize();
    machine.pastLimit = this.history.failure;
    this.isQuarantined = arrival.isQuarantined ?? false;
    this.unstored = arrival.unstored;
    this.watched = arrival.recovered ?? false;
    this.rootId = this.links.rootId ?? this.id;
    this.traceId = this.links.traceId ?? this.id.replaceAll('-', '');
    this.waits = new StoredWaits(machine, arrival.hasWaits);
    this.rooms = new CallRooms(host.backpressure, this.workflow, this.requestAdvance);
    this.sends = new RunSends(
      machine,
      host.limiters,
      this.rooms,
      this.traceId,
      this.vault.mask,
      arrival.turn,
      this.requestAdvance,
      this.watched,
    );
  }

  receive(mail: StoredMail[]): void {
    if (this.released || this.isQuarantined) return;
    for (const { id, message } of mail) {
      if ((this.seenMail ??= new Set()).has(id)) continue;
      this.seenMail.add(id);
      this.inbox.push({ id, message: this.vault.open(message) });
    }
    let taken = 0;
    for (const { id, message } of this.inbox) {
      if (!this.machine.receive(message, this.host.services.catalog.settings)) break;
      taken++;
      (this.readMail ??= []).push(id);
      this.activeAt = clock.now();
    }
    this.inbox = this.inbox.slice(taken);
    if (taken > 0 && this.machine.state.cancelled) this.loads?.stopWaiting();
    this.requestAdvance();
  }

  /** Its change is in the database, so the large values in that leave memory. */
  noteStored({ largeValues }: PendingChange): void {
    if (!largeValues || this.released) return;
    for (const value of largeValues) {
      if (value.unsaved !== undefined) this.host.loader.remember(value, value.unsaved);
    }
    this.machine.values.noteSaved(largeValues);
    this.requestAdvance();
  }

  /** A commit found a cancel in the run's mail. The run acts on it now, and reads the mail itself later. */
  noteCancel(): void {
    if (this.released) return;
    this.machine.receive({ type: 'cancel', at: clock.now() }, this.host.services.catalog.settings);
    this.requestAdvance();
  }

  /** Advances the run: at once, or in a turn of its workflow. */
  readonly requestAdvance = (): void => {
    this.advanceAgain = true;
    // Giving a ticket back can admit another step of this very run.
    if (this.isAdvancing || this.released) return;
    const { host, machine, workflow } = this;
    // A run that is under way holds tickets and room, and one that is cancelled costs next to nothing.
    const isUrgent = this.isUrgent || machine.state.cancelled || machine.stoppedAt !== undefined;
    if (!isUrgent && host.backpressure.isBehind(workflow, host.wantsRoom)) {
      this.parking = { waitQueue: overflowQueueOf(workflow) };
      this.awaitsTurn = false;
      host.markChanged(this);
    } else if (!turns.run(workflow, this.advance, isUrgent)) {
      this.noteAwaitsTurn();
    }
  };

  /** While it waits for a turn, its commit waits too, so that an answer still shares one with the send that follows. */
  get mayCommit(): boolean {
    if (this.released) return false;
    return (
      !this.awaitsTurn || this.isCommitDue || this.unstored !== undefined || this.sends.announced.length > 0
    );
  }

  /** Called every second. Turns can take minutes, and a crash meanwhile would put an answered write in doubt. */
  checkCommitDue(): boolean {
    this.isCommitDue = this.awaitsTurn && this.machine.unsaved.length > 0;
    return this.waits.check() || this.isCommitDue;
  }

  /** Roughly, and only what can be large. */
  get uncommittedBytes(): number {
    const { values, ending } = this.machine;
    const outputBytes = ending ? roughSize(ending.output, MIB) : 0;
    return (
      values.weight.unsavedBytes +
      outputBytes +
      (this.unstored?.inputText.length ?? 0) +
      (this.spawns?.bytes ?? 0)
    );
  }

  /** Does the long part of `takeChange` ahead of it, in turns. */
  maskLargeValues(): Promise<void> {
    return paced(this.vault.maskAhead([...this.machine.unsaved]), turns.pacer(this.workflow));
  }

  takeChange(): PendingChange {
    const { machine, sends, vault } = this;
    // First, since the ending must hide what these events bring.
    const events = machine.unsaved.length > 0 && vault.sealEvents(machine.unsaved);
    const children = this.spawns?.take();
    const change: PendingChange = {
      id: this.id,
      run: this,
      sends: sends.announced,
      start: this.unstored,
      journal: undefined,
      rootId: children || (machine.ending && this.links.parentId) ? this.rootId : undefined,
      children,
      answerRooms: this.rooms.takeAnswers(),
      sendsNext: sends.announced.length > 0,
      readMail: this.readMail,
      passed: this.passed && !machine.ending,
      park: undefined,
      waits: this.parking || machine.ending ? undefined : this.waits.takeChange(),
      end: machine.ending && vault.show(machine.ending),
      tellParent: machine.ending && this.mailToParent(machine.ending),
    };
    if (events) {
      change.journal = { seq: this.seq++, events: events.json };
      if (events.values.length > 0) {
        change.values = events.values;
        change.largeValues = largeValuesIn(machine.unsaved);
      }
      this.bytes += events.json.length;
      machine.pastLimit = this.history.add(
        machine.unsaved,
        Buffer.byteLength(events.json),
        change.largeValues ?? [],
      ).failure;
      machine.unsaved = [];
    }
    if (this.parking && !machine.ending)
      change.park = { ...this.parking, bytes: this.bytes, waits: this.waits.whileParked() };
    if (machine.ending) sends.noteEnding(machine.ending);
    sends.announced = [];
    this.unstored = this.readMail = undefined;
    this.passed = this.isCommitDue = false;
    if (change.park || change.end) this.release();
    return change;
  }

  release(): void {
    this.released = true;
    clock.clearTimeout(this.timer);
    this.sends.withdraw(true);
    this.spawns?.close();
    this.loads?.close();
    this.rooms.close();
    for (const { limiter, ticket } of this.sends.announced.splice(0)) limiter.settle(ticket);
  }

  private readonly advance = (): void => {
    this.isAdvancing = this.isUrgent = this.advanceAgain = true;
    let isPaused = (this.awaitsTurn = false);
    while (this.advanceAgain && !isPaused && !this.released) {
      this.advanceAgain = false;
      const now = clock.now();
      isPaused = !this.machine.advance(now, this.host.services.catalog.settings, turns.isOver);
      this.loads?.releaseUsed(isPaused);
      this.sends.withdraw();
      this.serveWants(now, isPaused);
      this.sends.dropBodiesWithoutRoom();
    }
    this.isAdvancing = false;
    if (isPaused) return this.requestAdvance();
    const { unsaved, ending } = this.machine;
    const changed =
      unsaved.length > 0 || ending || this.parking || this.unstored || this.readMail || this.passed;
    if (changed && !this.released) this.host.markChanged(this);
  };

  private noteAwaitsTurn(): void {
    this.awaitsTurn = true;
    // That was decided before what has happened since.
    this.parking = undefined;
    if (this.mayCommit) this.host.markChanged(this);
  }

  private serveWants(now: number, isPaused: boolean): void {
    const { wants, state, stoppedAt } = this.machine;
    let busy = isPaused;
    let sleepsOnly = wants.size > 0 && !isPaused;
    let awaitsChildren = false;
    let wakeAt = Infinity;
    let waitQueue = stoppedAt === undefined ? undefined : upgradeQueueOf(stoppedAt);
    for (const [step, want] of wants) {
      sleepsOnly &&= want.type === 'sleep';
      if (want.type === 'sleep') {
        wakeAt = Math.min(wakeAt, want.until);
        awaitsChildren ||= state.steps.get(step)?.loop !== undefined;
      } else if (want.type !== 'call') {
        if (want.type === 'load') void (this.loads ??= new RunLoads(this, this.host)).load(step, want.values);
        else if (want.type !== 'busy' && want.type !== 'save') void this.work(step, want);
        busy = true;
      } else if (want.notBefore > now) {
        wakeAt = Math.min(wakeAt, want.notBefore);
      } else {
        const outcome = this.sends.request(step, want, now, busy);
        if (outcome === 'ended') return void (this.advanceAgain = true);
        const blockedAt =
          outcome === 'overflow'
            ? overflowQueueOf(this.workflow)
            : outcome === 'blocked' && this.host.limiters.forCall(want.call).name;
        if (!blockedAt) busy = true;
        // A run waits in one wait queue, so it must come back to look at the others.
        else if (waitQueue && waitQueue !== blockedAt) wakeAt = Math.min(wakeAt, now + LINGER_MS);
        else waitQueue = blockedAt;
      }
    }
    this.notePassing(sleepsOnly);

    const lingerUntil = this.activeAt + LINGER_MS;
    // Loading a loop's journal again for each child that ends would be quadratic.
    const lingers = wakeAt - now <= LINGER_MS || (awaitsChildren && now < lingerUntil);
    const stays = busy || (!waitQueue && lingers && !this.host.wantsRoom);
    this.parking = stays ? undefined : { waitQueue, wakeAt: wakeAt === Infinity ? undefined : wakeAt };
    clock.clearTimeout(this.timer);
    if (!stays) return;
    if (waitQueue) wakeAt = Math.min(wakeAt, now + WORK_RETRY_MS);
    if (awaitsChildren && !busy) wakeAt = Math.min(wakeAt, lingerUntil);
    if (wakeAt < Infinity)
      this.timer = clock.setTimeout(this.requestAdvance, Math.min(wakeAt - now, LINGER_MS));
  }

  private notePassing(sleepsOnly: boolean): void {
    if (!this.watched || this.machine.stoppedAt !== undefined) return;
    const { retried, failed, undoing } = this.machine.state;
    const cured = retried?.size === 0 && !undoing;
    if (failed.size > 0 || !(cured || sleepsOnly)) return;
    this.watched = false;
    this.passed = true;
  }

  /** Work on the database. Its trouble is never the run's, so it is tried until it is done. */
  private async work(
    step: string,
    want: Extract<Want, { type: 'spawn' | 'task' | 'readMail' }>,
  ): Promise<void> {
    const { machine, host } = this;
    machine.begin(step);
    try {
      if (want.type === 'task') {
        machine.finishTask(step, await host.services.runTask(want.name, want.args), clock.now());
      } else if (want.type === 'readMail') {
        const readAt = clock.now();
        const mail = await readMailAfterSenders(host.services.db, this.id);
        machine.finishReadMail(step, readAt);
        this.receive(mail);
      } else {
        const { id, rootId, links, traceId, vault } = this;
        const parent = { id, rootId, depth: links.depth ?? 0, traceId, vault };
        this.spawns ??= new RunSpawns(machine, parent, host.spawns, host.services.catalog);
        await this.spawns.spawn(step, want, turns.pacer(this.workflow));
      }
    } catch (error) {
      if (error instanceof Problem) {
        const failure = { kind: 'expression', effect: 'none', message: error.message } as const;
        machine.finishTask(step, { type: 'fail', failure }, clock.now());
      } else {
        host.services.log.warn({ err: error, run: this.id, step }, 'A step could not use the database');
        machine.finishTask(step, { type: 'sleep', until: clock.now() + WORK_RETRY_MS }, clock.now());
      }
    }
    this.requestAdvance();
  }

  mailToParent({ at, status, output, writes }: RunEnding): RunChange['tellParent'] {
    const { parentId, parentVertex: step, itemIndex: index } = this.links;
    if (parentId === undefined || step === undefined || index === undefined) return undefined;
    const undoing = this.machine.state.undoing || undefined;
    const mail: Mail = { type: 'child', at, step, index, status, wrote: writes.length > 0, undoing, output };
    const { json: message, values } = this.vault.sealMail(setAsideInMail(mail));
    return { id: parentId, message, values };
  }
}
