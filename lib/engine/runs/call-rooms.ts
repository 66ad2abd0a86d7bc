import { type Reservation, SMALL_BYTES } from '@/lib/core/byte-budget';
import { isRepeatable, isWrite } from '@/lib/core/call';
import { AnswerRoom } from '@/lib/http/answer-room';
import type { CallSummary, PreparedCall } from '@/lib/http/prepared-call';
import type { RunMachine } from '@/lib/run/machine/run-machine';
import type { Backpressure } from './backpressure';

/** One run's reservations in the byte budgets of `Backpressure`, for its requests' bodies and its answers. */
export class CallRooms {
  /** By step. */
  private bodies: Map<string, Reservation> | undefined;
  /** The rooms of the calls in flight that are not writes. */
  private reads: Set<AnswerRoom> | undefined;
  private uncommittedAnswers: Reservation[] | undefined;
  private isClosed = false;

  constructor(
    private readonly backpressure: Backpressure,
    private readonly workflow: string,
    private readonly onRoom: () => void,
  ) {}

  /**
   * Whether a call has the room to go on to admission. `waiting`: `onRoom` is called once it has. `full`: other calls
   * of its workflow are waiting already, so the run should be parked.
   */
  admit(step: string, route: string, { bodyBytes = 0 }: CallSummary): 'ready' | 'waiting' | 'full' {
    const { answers, requestBodies } = this.backpressure;
    const held = this.bodies?.get(step);
    if (held?.isWaiting) return 'waiting';
    // This call's answer would have to wait for room too, and a destination waits only so long for us to read it.
    if (answers.keepsWaiting(this.workflow, route)) return 'full';
    if (bodyBytes <= SMALL_BYTES) return 'ready';
    const room = held ?? requestBodies.reserve(this.workflow, { label: route });
    (this.bodies ??= new Map()).set(step, room);
    if (room.tryGrow(bodyBytes)) return 'ready';
    if (requestBodies.keepsWaiting(this.workflow, route)) return 'full';
    void room.grow(bodyBytes).then((hasRoom) => hasRoom && this.onRoom());
    return 'waiting';
  }

  /** Whether the step's body may be in memory. */
  hasRoomForBody(step: string, { bodyBytes = 0 }: CallSummary): boolean {
    return bodyBytes <= (this.bodies?.get(step)?.bytes ?? SMALL_BYTES);
  }

  releaseBody(step: string): void {
    this.bodies?.get(step)?.release();
    this.bodies?.delete(step);
  }

  releaseUnwantedBodies(machine: RunMachine): void {
    if (!this.bodies) return;
    for (const step of this.bodies.keys()) {
      const type = machine.wants.get(step)?.type;
      if (type !== 'call' && type !== 'busy' && !machine.values.isRebuilding(step)) this.releaseBody(step);
    }
  }

  /** The answer to a call that cannot be repeated goes first, since it is lost if its destination gives up on us. */
  reserveForAnswer(route: string, { policy, shown }: PreparedCall): AnswerRoom {
    const { backpressure, workflow } = this;
    const purpose = { label: route, isUrgent: !isRepeatable(policy) };
    const room = new AnswerRoom(
      backpressure.answers.reserve(workflow, purpose),
      backpressure.parsedAnswers.reserve(workflow, purpose),
    );
    if (!isWrite(policy, shown.method)) (this.reads ??= new Set()).add(room);
    return room;
  }

  /** For a cancelled run. The answer to a write is still read, since an Undo may need it. */
  stopWaitingForReads(): void {
    this.reads?.forEach((room) => room.stopWaiting());
  }

  keepUntilCommitted(room: AnswerRoom): void {
    this.reads?.delete(room);
    room.raw.release();
    if (this.isClosed) room.parsed.release();
    else if (room.parsed.bytes > SMALL_BYTES) (this.uncommittedAnswers ??= []).push(room.parsed);
  }

  /** Whoever commits the run's answers releases these afterwards. */
  takeAnswers(): Reservation[] | undefined {
    const rooms = this.uncommittedAnswers;
    this.uncommittedAnswers = undefined;
    return rooms;
  }

  close(): void {
    this.isClosed = true;
    this.bodies?.forEach((room) => room.release());
    for (const room of this.takeAnswers() ?? []) room.release();
  }
}
