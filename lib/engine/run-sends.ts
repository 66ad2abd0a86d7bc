import { setTimeout as sleep } from 'node:timers/promises';
import type { Ticket } from '@/lib/core/admission/controller';
import { clock } from '@/lib/core/clock';
import { traceparent } from '@/lib/steps/http/traceparent';
import type { RunMachine, Want } from '@/lib/steps/run-machine/run-machine';
import type { PreparedCall } from '@/lib/steps/step';
import type { Gate } from './admission/gate';
import type { Gates } from './admission/gates';
import type { Waiter } from './admission/waiting-line';

type CallWant = Extract<Want, { type: 'call' }>;

/** A step's place at a gate: in its queue, or admitted. */
interface Place extends Waiter {
  gate: Gate;
  ticket?: Ticket;
  queued: boolean;
}

/** A send that the journal announces, and that may leave once that is committed. */
export interface AnnouncedSend {
  step: string;
  call: PreparedCall;
  key: string;
  gate: Gate;
  ticket: Ticket;
}

/** Takes one run's calls through admission and out to their destinations. */
export class RunSends {
  announced: AnnouncedSend[] = [];
  private readonly places = new Map<string, Place>();
  private isUnderWay = false;

  constructor(
    private readonly machine: RunMachine,
    private readonly gates: Gates,
    private readonly traceId: string,
    /** The destination whose turn the run last had. */
    private lastTurn: string | undefined,
    private readonly onChange: () => void,
    /** An operator has acted on the run, or it is a Start over. */
    readonly isRecovered = false,
  ) {}

  /** `blocked`: it must wait in the lane. `ended`: the try ended with no send, so the machine must advance. */
  request(step: string, want: CallWant, now: number, mustStay: boolean): 'sending' | 'blocked' | 'ended' {
    const gate = this.gates.of(want.call.destination);
    const place = this.places.get(step);
    if (place?.queued) return 'sending';
    this.places.delete(step);
    if (!place && want.isResend && !gate.allowsResend(this.routeOf(step))) {
      this.machine.holdBack(step, now);
      return 'ended';
    }
    const ticket = place?.ticket ?? gate.tryAdmit();
    if (!ticket) return this.queue(step, gate, mustStay) ? 'sending' : 'blocked';
    this.lastTurn = gate.name;
    this.isUnderWay = true;
    const send = this.machine.beginSend(step, now);
    if (send) this.announced.push({ step, call: send.call, key: send.key, gate, ticket });
    else gate.settle(ticket);
    return send ? 'sending' : 'ended';
  }

  /** Gives up the places of steps that no longer want them, or of every step. */
  withdraw(all = false): void {
    for (const [step, place] of this.places) {
      const want = this.machine.wants.get(step);
      if (!all && want?.type === 'call' && want.call.destination === place.gate.name) continue;
      this.places.delete(step);
      place.gate.leave(place);
      if (place.ticket) place.gate.settle(place.ticket);
    }
  }

  async send({ step, call, key, gate, ticket }: AnnouncedSend): Promise<void> {
    const delayMs = gate.departureDelay(ticket);
    if (delayMs > 0) await sleep(delayMs);
    const sent = await call.send({ key, traceparent: traceparent(this.traceId) });
    const result = this.machine.finishSend(step, sent, clock.now());
    gate.settle(ticket, { route: this.routeOf(step), timeoutMs: call.policy.timeoutMs, result });
    this.onChange();
  }

  private routeOf(step: string): string {
    return `${this.machine.facts.workflow}/${step}`;
  }

  private queue(step: string, gate: Gate, mustStay: boolean): boolean {
    const leaveQueue = (ticket?: Ticket) => {
      place.queued = false;
      place.ticket = ticket;
      this.onChange();
    };
    const place: Place = { gate, queued: true, admit: leaveQueue, dismiss: leaveQueue };
    const { isUnderWay, lastTurn } = this;
    if (!gate.tryQueue(place, { hadTurn: lastTurn === gate.name, isUnderWay, mustStay })) return false;
    this.places.set(step, place);
    return true;
  }
}
