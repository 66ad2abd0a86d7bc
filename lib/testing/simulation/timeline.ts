import { setImmediate } from 'node:timers';

/** Taken before the globals are replaced. When it fires, every promise that can settle has settled. */
const realSetImmediate = setImmediate;
const MOST_EVENTS_AT_ONE_TIME = 100_000;

/** The wall time at which every seed begins. */
export const EPOCH = Date.UTC(2030, 0, 1);

export interface Event {
  at: number;
  order: number;
  owner: Process;
  run(): void;
  isCancelled: boolean;
}

/** A simulated process. While it is frozen its events wait, and once it is dead they are dropped. */
export class Process {
  state: 'running' | 'frozen' | 'dead' = 'running';
  readonly overdue: Event[] = [];
  readonly onDeath = new Set<() => void>();

  constructor(readonly name: string) {}
}

/**
 * Virtual time, in whole milliseconds. It runs one event at a time, and lets that event's promises settle before the
 * next. So all code that runs belongs to the process that owns the event, and so do the timers that this code sets.
 * Processes must therefore reach each other only through events, never through a shared promise.
 */
export class Timeline {
  now = 0;
  /** The database, the destination and the operators. */
  readonly outside = new Process('outside');
  current = this.outside;
  /** The next one is last. */
  private readonly events: Event[] = [];
  private scheduled = 0;

  after(ms: number, run: () => void, owner = this.current): Event {
    const event = { at: this.now + Math.ceil(ms), order: this.scheduled++, owner, run, isCancelled: false };
    this.events.splice(this.placeOf(event), 0, event);
    return event;
  }

  cancel(event: Event): void {
    event.isCancelled = true;
    const place = this.placeOf(event);
    if (this.events[place] === event) this.events.splice(place, 1);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  freeze(process: Process, ms: number): void {
    process.state = 'frozen';
    this.after(ms, () => this.thaw(process), this.outside);
  }

  kill(process: Process): void {
    process.state = 'dead';
    for (const listener of process.onDeath) listener();
  }

  /** Runs events until `work` has settled. */
  async play<Result>(work: Promise<Result>): Promise<Result> {
    let isSettled = false;
    const settle = () => (isSettled = true);
    work.then(settle, settle);
    for (let atThisTime = 0; !isSettled;) {
      const event = this.events.pop();
      if (event) {
        atThisTime = event.at === this.now ? atThisTime + 1 : 0;
        if (atThisTime > MOST_EVENTS_AT_ONE_TIME) throw new Error(`${event.owner.name} is in a busy loop`);
        this.now = event.at;
        if (event.owner.state === 'frozen') event.owner.overdue.push(event);
        if (event.owner.state !== 'running') continue;
        this.current = event.owner;
        event.run();
      }
      await new Promise((resolve) => realSetImmediate(resolve));
    }
    return work;
  }

  private thaw(process: Process): void {
    if (process.state !== 'frozen') return;
    process.state = 'running';
    for (const event of process.overdue.splice(0)) {
      this.after(0, () => event.isCancelled || event.run(), process);
    }
  }

  private placeOf({ at, order }: Event): number {
    let [low, high] = [0, this.events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const other = this.events[middle]!;
      if (other.at > at || (other.at === at && other.order > order)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
