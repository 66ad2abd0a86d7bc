import { clock } from '@/lib/core/clock';
import type { PreparedCall } from '@/lib/http/prepared-call';
import type { Lease } from '../leases/lease';
import { DestinationLimiter, type LimiterHost } from './limiter';
import type { Restriction } from './queries';
import { isOrphaned } from './ownership';
import { StepOutcomes } from './step-outcomes';
import { ThreadLoad } from './thread-load';

/** Run data can name any number of hosts, so a limiter that is not in use is dropped: sooner if there are many. */
const IDLE = { ms: 300_000, crowd: 2000, crowdedMs: 2000 };

/** This worker's limiters, by destination. */
export class DestinationLimiters implements LimiterHost {
  closed = false;
  workers = 1;
  readonly load = new ThreadLoad();
  readonly stepOutcomes = new StepOutcomes();
  readonly waitQueues = new Set<DestinationLimiter>();
  readonly reporting = new Set<DestinationLimiter>();
  private readonly limiters = new Map<string, DestinationLimiter>();
  private restrictions = new Map<string, Restriction>();

  constructor(
    private readonly lease: Lease,
    readonly onRoom: () => void,
    readonly onNeedsOwner: () => void,
  ) {}

  get workerId(): number {
    return this.lease.workerId;
  }

  of(destination: string): DestinationLimiter {
    let limiter = this.limiters.get(destination);
    if (!limiter) {
      this.limiters.set(destination, (limiter = new DestinationLimiter(destination, this)));
      limiter.restrict(this.restrictions.get(destination));
    }
    return limiter;
  }

  /** The limiter that a call must pass now: its destination's, or its origin's for as long as that is paused. */
  forCall({ destination, origin }: Pick<PreparedCall, 'destination' | 'origin'>): DestinationLimiter {
    const originLimiter = origin === undefined ? undefined : this.find(origin);
    if (originLimiter?.isPaused) return originLimiter;
    const limiter = this.of(destination);
    if (originLimiter) limiter.noteResume(originLimiter.resumedAt);
    return limiter;
  }

  /** Makes no limiter for a destination that has had neither a call nor a restriction. */
  find(destination: string): DestinationLimiter | undefined {
    return this.restrictions.has(destination) ? this.of(destination) : this.limiters.get(destination);
  }

  /** How many runs to take from each wait queue, about `most` in all. */
  rooms(most: number): Map<string, number> {
    const rooms = new Map<string, number>();
    for (const { name, room } of this.waitQueues) {
      if (room > 0) rooms.set(name, room);
      if (rooms.size === most) break;
    }
    const share = Math.ceil(most / rooms.size);
    for (const [name, room] of rooms) {
      rooms.set(name, Math.min(room, share));
      // To the back, so that every wait queue gets its turn.
      const limiter = this.of(name);
      this.waitQueues.delete(limiter);
      this.waitQueues.add(limiter);
    }
    return rooms;
  }

  restrict(restrictions: Restriction[]): void {
    const before = this.restrictions;
    this.restrictions = new Map(restrictions.map((restriction) => [restriction.name, restriction]));
    for (const name of before.keys())
      if (!this.restrictions.has(name)) this.limiters.get(name)?.restrict(undefined);
    for (const restriction of restrictions) {
      const { name } = restriction;
      // A cut or a hold whose owner is gone is taken over even with nothing to send, so that it comes to an end.
      (isOrphaned(restriction) ? this.of(name) : this.limiters.get(name))?.restrict(restriction);
    }
  }

  dropIdle(): void {
    const idleSince = clock.monotonic() - (this.limiters.size > IDLE.crowd ? IDLE.crowdedMs : IDLE.ms);
    for (const limiter of this.limiters.values()) {
      if (limiter.usedAt < idleSince && !this.reporting.has(limiter) && !this.waitQueues.has(limiter))
        this.limiters.delete(limiter.name);
    }
  }

  /** Admits nothing more, and sends whoever waits back to the wait queue. */
  close(): void {
    this.closed = true;
    for (const limiter of this.reporting) limiter.pump();
  }
}
