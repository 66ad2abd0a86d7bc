import { MIB } from './limits';

/** Anything up to this size needs no room, so it never waits. */
export const SMALL_BYTES = 64 * 1024;
/** Up to this size it has a pool of its own, so it never waits behind what is larger. */
export const MEDIUM_BYTES = MIB;

interface Waiter {
  bytes: number;
  grant(): void;
}

/** Bytes that owners share. An owner may hold as much as it leaves free, so one alone gets half, and two a third each. */
class Pool {
  used = 0;
  readonly waiting = new Map<string, Waiter[]>();
  private readonly held = new Map<string, number>();

  constructor(private readonly size: number) {}

  tryTake(owner: string, bytes: number): boolean {
    if (this.waiting.has(owner) || !this.fits(owner, bytes)) return false;
    this.count(owner, bytes);
    return true;
  }

  wait(owner: string, waiter: Waiter, isUrgent: boolean): void {
    const line = this.waiting.get(owner) ?? [];
    this.waiting.set(owner, line);
    if (isUrgent) line.unshift(waiter);
    else line.push(waiter);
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
    const held = this.held.get(owner);
    const free = this.size - this.used - bytes;
    // What is larger than the whole pool goes alone.
    return held === undefined ? free >= 0 || this.used === 0 : held + bytes <= free;
  }

  private count(owner: string, bytes: number): void {
    const held = (this.held.get(owner) ?? 0) + bytes;
    if (held > 0) this.held.set(owner, held);
    else this.held.delete(owner);
    this.used += bytes;
  }

  /** An owner that is served goes to the back, where this loop reaches it again. */
  private serve(): void {
    for (const [owner, line] of this.waiting) {
      const waiter = line[0]!;
      if (!this.fits(owner, waiter.bytes)) {
        // What comes free is kept for an owner that has nothing yet.
        if (this.held.has(owner)) continue;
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
  keepsWaiting(owner: string): boolean {
    return this.medium.waiting.has(owner) || this.large.waiting.has(owner);
  }

  /** It starts empty. An urgent one waits ahead of its owner's others. */
  reserve(owner: string, isUrgent = false): Reservation {
    return new Reservation(owner, isUrgent, this.medium, this.large);
  }
}

/** The most that something needs before it must ask again, if it has reached `bytes` and may grow to `limit`. */
export const nextSizeClass = (bytes: number, limit: number): number =>
  Math.min(limit, bytes <= SMALL_BYTES ? SMALL_BYTES : bytes <= MEDIUM_BYTES ? MEDIUM_BYTES : limit);

/** The room of one value. It never waits for a pool in which it holds bytes, so reservations cannot deadlock. */
export class Reservation {
  /** How much it may hold. */
  bytes = SMALL_BYTES;
  private pool: Pool | undefined;
  private stopWaiting: (() => void) | undefined;

  constructor(
    private readonly owner: string,
    private readonly isUrgent: boolean,
    private readonly medium: Pool,
    private readonly large: Pool,
  ) {}

  /** Makes it `bytes` in all, if that needs no wait. */
  tryGrow(bytes: number): boolean {
    if (bytes <= this.bytes) return true;
    const pool = this.poolFor(bytes);
    if (pool === this.pool) this.release();
    if (!pool.tryTake(this.owner, bytes)) return false;
    this.hold(pool, bytes);
    return true;
  }

  /** Makes it `bytes` in all. False if it was released while it waited. */
  grow(bytes: number): Promise<boolean> {
    if (this.tryGrow(bytes)) return Promise.resolve(true);
    const pool = this.poolFor(bytes);
    return new Promise((resolve) => {
      const grant = () => {
        this.stopWaiting = undefined;
        this.hold(pool, bytes);
        resolve(true);
      };
      const waiter = { bytes, grant };
      this.stopWaiting = () => {
        pool.stopWaiting(this.owner, waiter);
        resolve(false);
      };
      pool.wait(this.owner, waiter, this.isUrgent);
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
