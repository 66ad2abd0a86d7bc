import { clock } from './clock';
import { MIB } from './limits';

/** Anything up to this size needs no room, so it never waits. */
export const SMALL_BYTES = 64 * 1024;
/** Up to this size it has a pool of its own, so it never waits behind what is larger. */
export const MEDIUM_BYTES = MIB;

export interface Purpose {
  /** The reservation goes ahead of its owner's other waiting ones. */
  isUrgent?: boolean;
  /** What it is for, so that `keepsWaiting` can tell one use from another. */
  label?: string;
}

interface Waiter extends Purpose {
  bytes: number;
  grant(): void;
}

/** Bytes that owners share. An owner may hold as much as it leaves free, so one alone gets half, and two a third each. */
class Pool {
  used = 0;
  private readonly waiting = new Map<string, Waiter[]>();
  private readonly taken = new Map<string, number>();

  constructor(private readonly size: number) {}

  keepsWaiting(owner: string, label?: string): boolean {
    return this.waiting.get(owner)?.some((waiter) => label === undefined || waiter.label === label) ?? false;
  }

  tryTake(owner: string, bytes: number): boolean {
    if (this.waiting.has(owner) || !this.fits(owner, bytes)) return false;
    // Otherwise a stream of smaller needs could keep a larger one waiting for ever.
    for (const other of this.waiting.keys()) if (!this.taken.has(other)) return false;
    this.count(owner, bytes);
    return true;
  }

  wait(owner: string, waiter: Waiter): void {
    const line = this.waiting.get(owner) ?? [];
    this.waiting.set(owner, line);
    line.splice(
      waiter.isUrgent ? line.findLastIndex(({ isUrgent }) => isUrgent) + 1 : line.length,
      0,
      waiter,
    );
  }

  stopWaiting(owner: string, waiter: Waiter): void {
    const line = this.waiting.get(owner)?.filter((other) => other !== waiter) ?? [];
    if (line.length > 0) this.waiting.set(owner, line);
    else this.waiting.delete(owner);
    this.serve();
  }

  giveBack(owner: string, bytes: number): void {
    this.count(owner, -bytes);
    this.serve();
  }

  private fits(owner: string, bytes: number): boolean {
    const taken = this.taken.get(owner);
    const free = this.size - this.used - bytes;
    // What is larger than the whole pool goes alone.
    return taken === undefined ? free >= 0 || this.used === 0 : taken + bytes <= free;
  }

  private count(owner: string, bytes: number): void {
    const taken = (this.taken.get(owner) ?? 0) + bytes;
    if (taken > 0) this.taken.set(owner, taken);
    else this.taken.delete(owner);
    this.used += bytes;
  }

  /** Round robin: an owner that is served moves to the end of the map, where this loop reaches it again. */
  private serve(): void {
    for (const [owner, line] of this.waiting) {
      const waiter = line[0]!;
      if (!this.fits(owner, waiter.bytes)) {
        // An owner that has nothing yet blocks those behind it, so that freed bytes add up for it.
        if (this.taken.has(owner)) continue;
        return;
      }
      line.shift();
      this.waiting.delete(owner);
      if (line.length > 0) this.waiting.set(owner, line);
      this.count(owner, waiter.bytes);
      waiter.grant();
    }
  }
}

/**
 * Bounds the bytes of one kind that are in memory. Whoever holds room in a budget may wait for room in another only
 * if nobody does the reverse.
 */
export class ByteBudget {
  private readonly medium: Pool;
  private readonly large: Pool;

  constructor(sizes: { medium: number; large: number }) {
    this.medium = new Pool(sizes.medium);
    this.large = new Pool(sizes.large);
  }

  get used(): number {
    return this.medium.used + this.large.used;
  }

  /** Whether something of `owner` waits for room. */
  keepsWaiting(owner: string, label?: string): boolean {
    return this.medium.keepsWaiting(owner, label) || this.large.keepsWaiting(owner, label);
  }

  /** A new reservation covers `SMALL_BYTES`, which takes nothing from the pools. */
  reserve(owner: string, purpose?: Purpose): Reservation {
    return new Reservation(owner, purpose, this.medium, this.large);
  }
}

/** For a caller that bounds its own memory. */
export const UNBOUNDED = new ByteBudget({ medium: Infinity, large: Infinity });

/** How much to reserve for a value of unknown size that has reached `bytes` and may grow to `limit`. */
export const nextSizeClass = (bytes: number, limit: number): number =>
  Math.min(limit, bytes <= SMALL_BYTES ? SMALL_BYTES : bytes <= MEDIUM_BYTES ? MEDIUM_BYTES : limit);

/** The memory reserved for one value. It never waits for a pool in which it has bytes, so none can deadlock. */
export class Reservation {
  /** How much it may hold. */
  bytes = SMALL_BYTES;
  /** How long it has waited for room. */
  waitedMs = 0;
  private pool: Pool | undefined;
  private stopWaiting: (() => void) | undefined;

  constructor(
    readonly owner: string,
    private readonly purpose: Purpose | undefined,
    private readonly medium: Pool,
    private readonly large: Pool,
  ) {}

  get isWaiting(): boolean {
    return this.stopWaiting !== undefined;
  }

  /** Grows the reservation to `bytes`, if that needs no wait. */
  tryGrow(bytes: number): boolean {
    if (bytes <= this.bytes) return true;
    const pool = this.poolFor(bytes);
    if (pool === this.pool) this.release();
    if (!pool.tryTake(this.owner, bytes)) return false;
    this.hold(pool, bytes);
    return true;
  }

  /** Grows the reservation to `bytes`. False if it was released while it waited. */
  grow(bytes: number): Promise<boolean> {
    if (this.tryGrow(bytes)) return Promise.resolve(true);
    const pool = this.poolFor(bytes);
    const since = clock.monotonic();
    return new Promise((resolve) => {
      const grant = () => {
        this.waitedMs += clock.monotonic() - since;
        this.stopWaiting = undefined;
        this.hold(pool, bytes);
        resolve(true);
      };
      const waiter = { ...this.purpose, bytes, grant };
      this.stopWaiting = () => {
        pool.stopWaiting(this.owner, waiter);
        resolve(false);
      };
      pool.wait(this.owner, waiter);
    });
  }

  /** Gives back what turned out not to be needed. */
  shrink(bytes: number): void {
    if (bytes <= SMALL_BYTES) return this.release();
    const spare = this.bytes - bytes;
    if (spare <= 0) return;
    this.bytes = bytes;
    this.pool?.giveBack(this.owner, spare);
  }

  /** Safe to repeat. */
  release(): void {
    const { stopWaiting } = this;
    this.stopWaiting = undefined;
    stopWaiting?.();
    this.hold(undefined, SMALL_BYTES);
  }

  private poolFor(bytes: number): Pool {
    return bytes <= MEDIUM_BYTES ? this.medium : this.large;
  }

  private hold(pool: Pool | undefined, bytes: number): void {
    const { pool: former, bytes: formerBytes } = this;
    this.pool = pool;
    this.bytes = bytes;
    former?.giveBack(this.owner, formerBytes);
  }
}
