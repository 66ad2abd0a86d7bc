import { type Reservation, UNBOUNDED } from '@/lib/core/byte-budget';

/** The memory that one answer reserves: first for its bytes, then for the parsed value, which is several times larger. */
export class AnswerRoom {
  /** The answer was not read to its end, because nobody wants it any more. */
  wasDropped = false;
  private isWanted = true;

  constructor(
    readonly raw: Reservation,
    readonly parsed: Reservation,
  ) {}

  /** For a caller that bounds its own memory. */
  static unbounded(owner: string): AnswerRoom {
    return new AnswerRoom(UNBOUNDED.reserve(owner), UNBOUNDED.reserve(owner));
  }

  get waitedMs(): number {
    return this.raw.waitedMs + this.parsed.waitedMs;
  }

  /** False if the answer is to be dropped instead. */
  async waitFor(room: Reservation, bytes: number): Promise<boolean> {
    const hasRoom = room.tryGrow(bytes) || (this.isWanted && (await room.grow(bytes)));
    this.wasDropped ||= !hasRoom && !this.isWanted;
    return hasRoom;
  }

  /** From now on the answer is dropped if it would have to wait for memory. */
  stopWaiting(): void {
    this.isWanted = false;
    for (const room of [this.raw, this.parsed]) if (room.isWaiting) room.release();
  }

  release(): void {
    this.raw.release();
    this.parsed.release();
  }
}
