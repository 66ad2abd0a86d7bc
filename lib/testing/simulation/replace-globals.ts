import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import timers from 'node:timers/promises';
import { v4 } from 'uuid';
import { clock } from '@/lib/core/clock';
import { Dice } from './dice';
import { EPOCH, type Event, type Timeline } from './timeline';

const RealDate = Date;

/** As much of Node's `Timeout` as the source and its libraries use. */
class VirtualTimer {
  private event!: Event;

  constructor(
    private readonly timeline: Timeline,
    private readonly run: () => void,
    private readonly ms: number,
    private readonly repeats = false,
  ) {
    this.refresh();
  }

  refresh(): this {
    this.clear();
    this.event = this.timeline.after(this.ms, () => {
      if (this.repeats) this.refresh();
      this.run();
    });
    return this;
  }

  clear(): void {
    if (this.event) this.timeline.cancel(this.event);
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

/** The engine reads `clock`. The globals are for `pg`, Prisma and PGlite, whose `now()` is `Date.now()`. */
function replaceTime(timeline: Timeline): void {
  const wallTime = () => EPOCH + timeline.now;
  const monotonic = () => timeline.now;
  const setTimeout = (run: () => void, ms = 0) => new VirtualTimer(timeline, run, Math.max(1, ms));
  const clearTimeout = (timer: unknown) => timer instanceof VirtualTimer && timer.clear();

  clock.use({ wallTime, monotonic, setTimeout, clearTimeout });
  Object.assign(globalThis, {
    setTimeout,
    setInterval: (run: () => void, ms: number) => new VirtualTimer(timeline, run, ms, true),
    setImmediate: (run: () => void) => new VirtualTimer(timeline, run, 0),
    clearTimeout,
    clearInterval: clearTimeout,
    clearImmediate: clearTimeout,
    Date: new Proxy(RealDate, {
      construct: (_, args, target) => Reflect.construct(RealDate, args.length ? args : [wallTime()], target),
    }),
  });
  RealDate.now = wallTime;
  Object.assign(timers, {
    setTimeout: (ms: number) => timeline.sleep(ms),
    setImmediate: () => timeline.sleep(0),
  });
  Object.assign(performance, {
    now: monotonic,
    eventLoopUtilization: () => ({ idle: 0, active: 0, utilization: 0 }),
  });
}

function replaceRandomness(seed: number): void {
  Math.random = new Dice(seed, 'Math.random').random;
  const uuids = new Dice(seed, 'randomUUID');
  // A module that keeps a pool of bytes refills it at moments that depend on earlier seeds. With a stream for each
  // length, that shifts nobody else's bytes.
  const streams: Record<number, Dice> = {};
  Object.assign(crypto, {
    randomUUID: () => v4({ random: uuids.bytes(16) }),
    randomBytes: (length: number) => (streams[length] ??= new Dice(seed, `${length} bytes`)).bytes(length),
    // The `uuid` package keeps such a pool for the last bits of an id. Ids still differ by their time and counter.
    randomFillSync: (bytes: Uint8Array) => bytes.fill(0),
  });
}

/** Makes all that this process does depend on the seed alone. It cannot be undone, so the process must be its own. */
export function replaceGlobals(timeline: Timeline, seed: number): void {
  replaceTime(timeline);
  replaceRandomness(seed);
  // These name a worker in the database.
  os.hostname = () => 'simulation';
  Object.defineProperty(process, 'pid', { value: 1 });
  syncBuiltinESMExports();
}
