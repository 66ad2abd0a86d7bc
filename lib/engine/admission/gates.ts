import { clock } from '@/lib/core/clock';
import type { PreparedCall } from '@/lib/http/prepared-call';
import type { Lease } from '../leases/lease';
import { Gate, type GateHost } from './gate';
import type { Restriction } from './queries';
import { isOrphaned } from './standing';
import { StepOutcomes } from './step-outcomes';
import { ThreadLoad } from './thread-load';

/** Run data can name any number of hosts, so a gate that is not in use is dropped: sooner if there are many. */
const IDLE = { ms: 300_000, crowd: 2000, crowdedMs: 2000 };

/** This worker's gates, by destination. */
export class Gates implements GateHost {
  closed = false;
  workers = 1;
  readonly load = new ThreadLoad();
  readonly stepOutcomes = new StepOutcomes();
  readonly lanes = new Set<Gate>();
  readonly active = new Set<Gate>();
  private readonly gates = new Map<string, Gate>();
  private restrictions = new Map<string, Restriction>();

  constructor(
    private readonly lease: Lease,
    readonly onRoom: () => void,
    readonly onNeedsKeeper: () => void,
  ) {}

  get workerId(): number {
    return this.lease.workerId;
  }

  of(destination: string): Gate {
    let gate = this.gates.get(destination);
    if (!gate) {
      this.gates.set(destination, (gate = new Gate(destination, this)));
      gate.restrict(this.restrictions.get(destination));
    }
    return gate;
  }

  /** The gate that a call must pass now: its destination's, or its origin's for as long as that is paused. */
  forCall({ destination, origin }: Pick<PreparedCall, 'destination' | 'origin'>): Gate {
    const originGate = origin === undefined ? undefined : this.find(origin);
    if (originGate?.isPaused) return originGate;
    const gate = this.of(destination);
    if (originGate) gate.noteResume(originGate.resumedAt);
    return gate;
  }

  /** Makes no gate for a destination that has had neither a call nor a restriction. */
  find(destination: string): Gate | undefined {
    return this.restrictions.has(destination) ? this.of(destination) : this.gates.get(destination);
  }

  /** How many runs to take from each lane, about `most` in all. */
  rooms(most: number): Map<string, number> {
    const rooms = new Map<string, number>();
    for (const { name, room } of this.lanes) {
      if (room > 0) rooms.set(name, room);
      if (rooms.size === most) break;
    }
    const share = Math.ceil(most / rooms.size);
    for (const [name, room] of rooms) {
      rooms.set(name, Math.min(room, share));
      // To the back, so that every lane gets its turn.
      const gate = this.of(name);
      this.lanes.delete(gate);
      this.lanes.add(gate);
    }
    return rooms;
  }

  restrict(restrictions: Restriction[]): void {
    const before = this.restrictions;
    this.restrictions = new Map(restrictions.map((restriction) => [restriction.name, restriction]));
    for (const name of before.keys())
      if (!this.restrictions.has(name)) this.gates.get(name)?.restrict(undefined);
    for (const restriction of restrictions) {
      const { name } = restriction;
      // A cut or a hold whose keeper is gone is taken over even with nothing to send, so that it comes to an end.
      (isOrphaned(restriction) ? this.of(name) : this.gates.get(name))?.restrict(restriction);
    }
  }

  dropIdle(): void {
    const idleSince = clock.monotonic() - (this.gates.size > IDLE.crowd ? IDLE.crowdedMs : IDLE.ms);
    for (const gate of this.gates.values()) {
      if (gate.usedAt < idleSince && !this.active.has(gate) && !this.lanes.has(gate))
        this.gates.delete(gate.name);
    }
  }

  /** Admits nothing more, and sends whoever waits back to the lane. */
  close(): void {
    this.closed = true;
    for (const gate of this.active) gate.pump();
  }
}
