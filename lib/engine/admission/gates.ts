import { Gate } from './gate';

/** This worker's gates, by destination. */
export class Gates {
  private readonly gates = new Map<string, Gate>();
  private closed = false;

  constructor(private readonly onRoom: () => void) {}

  of(destination: string): Gate {
    let gate = this.gates.get(destination);
    if (!gate) {
      this.gates.set(destination, (gate = new Gate(destination, this.onRoom)));
      if (this.closed) gate.close();
    }
    return gate;
  }

  /** How many runs to take from each lane, at most `most` in all. */
  rooms(most: number): Map<string, number> {
    const rooms = new Map<string, number>();
    for (const gate of this.gates.values()) {
      const { room } = gate;
      if (room > 0) rooms.set(gate.name, room);
    }
    const share = Math.ceil(most / rooms.size);
    for (const [name, room] of rooms) rooms.set(name, Math.min(room, share));
    return rooms;
  }

  close(): void {
    this.closed = true;
    for (const gate of this.gates.values()) gate.close();
  }
}
