import type { DrilledCall, Fault } from '@/lib/contracts/drills';
import type { SendResult } from '@/lib/core/call';
import type { Json } from '@/lib/core/json';
import type { RunEnding } from '@/lib/core/run/ending';
import type { CallState } from '@/lib/core/run/state';
import type { Graph } from '../graph';
import { interruption, refusal } from '../http/classify';
import { DEADLINE } from '../http/exchange';
import type { Settings } from '../step';
import { RunMachine } from '../run-machine/run-machine';
import type { Role, Stage, StagedCall } from './stage';

export interface Injection {
  call: StagedCall;
  fault: Fault;
}

/** A call's accepted status, or a WAIT's timeout, that sends a run down another branch. */
export type Detour = NonNullable<DrilledCall['reachedBy']>;

/** One run of a drill, children included: what it is given, and what it leaves behind. */
export interface Play {
  graphOf(stage: Stage): Graph;
  settings: Settings;
  injection?: Injection;
  detour?: Detour;
  reached: Set<Role>;
  /** In the order in which they went through. */
  written: Set<StagedCall>;
  /** The first run to meet the fault. */
  struck?: { call: CallState; seconds: number; retrySafe: boolean };
}

interface Flight {
  step: string;
  call: StagedCall;
  result: SendResult;
  landsAt: number;
}

const answer = (status: number) => ({ status, headers: {}, body: null });

function resultOf(call: StagedCall, { injection, detour }: Play, now: number): SendResult {
  if (injection?.call !== call)
    return {
      ok: true,
      response: answer(detour?.vertex === call.vertex ? Number(detour.status) : call.status),
    };
  if (injection.fault === 'timeout') return interruption(DEADLINE, 'unknown', '', call.policy.timeoutMs);
  const response = answer(Number(injection.fault));
  return call.acceptStatus.includes(response.status)
    ? { ok: true, response }
    : refusal(response, '', now, call.policy.refusedStatus);
}

function flightOf(step: string, call: StagedCall, play: Play, now: number): Flight {
  const result = resultOf(call, play, now);
  return {
    step,
    call,
    result,
    landsAt: !result.ok && result.kind === 'timeout' ? now + call.policy.timeoutMs : now,
  };
}

function noteOutcome(play: Play, stage: Stage, machine: RunMachine, ending: RunEnding): void {
  for (const [name, { status, calls, attempts }] of machine.state.steps) {
    const role = stage.roles.get(name);
    if (role && status !== 'SKIPPED') play.reached.add(role);
    if (play.struck || !play.injection || !role?.calls.includes(play.injection.call)) continue;
    const { vertex } = play.injection.call;
    const call = calls.find((made) => made.name === vertex);
    const own = attempts.filter((attempt) => attempt.call === vertex);
    if (!call) continue;
    const seconds = (own.at(-1)!.endedAt! - own[0]!.startedAt) / 1000;
    play.struck = { call, seconds, retrySafe: ending.at < ending.retrySafeUntil };
  }
}

/** Drives the real run machine in virtual time. Yields after each round, so that its caller can pause. */
export function* playRun(
  play: Play,
  stage: Stage,
  data: { input: Json; item?: Json },
  startedAt: number,
): Generator<void, RunEnding> {
  const { graph, version } = stage.source;
  const facts = { id: 'drill', workflow: graph.name, version, key: null, createdAt: startedAt, ...data };
  const machine = new RunMachine(play.graphOf(stage), facts, [], startedAt);
  let flights: Flight[] = [];
  let now = startedAt;

  for (machine.advance(now, play.settings); !machine.ending; machine.advance(now, play.settings)) {
    let next = Infinity;
    for (const [step, want] of [...machine.wants]) {
      const role = stage.roles.get(step)!;
      if (want.type === 'sleep') next = Math.min(next, want.until);
      else if (want.type === 'call' && want.notBefore > now) next = Math.min(next, want.notBefore);
      else if (want.type === 'call') {
        const call = role.calls.find(({ vertex }) => vertex === want.name)!;
        if (machine.beginSend(step, now)) flights.push(flightOf(step, call, play, now));
        else next = now;
      } else if (want.type === 'spawn') {
        machine.finishSpawn(step, want.children.length, now);
        for (const { index, input, item } of want.children) {
          const { status, output, writes } = yield* playRun(play, role.child!, { input, item }, now);
          machine.receive(
            { type: 'child', at: now, step, index, status, output, wrote: writes.length > 0 },
            play.settings,
          );
        }
        next = now;
      }
    }
    now = flights.reduce((soonest, { landsAt }) => Math.min(soonest, landsAt), next);
    for (const { step, call, result, landsAt } of flights) {
      if (landsAt > now) continue;
      machine.finishSend(step, result, now);
      if (call.write && result.ok && result.response.status < 400) play.written.add(call);
    }
    flights = flights.filter(({ landsAt }) => landsAt > now);
    yield;
  }
  noteOutcome(play, stage, machine, machine.ending);
  return machine.ending;
}
