import {
  FAULTS,
  type DrillCase,
  type DrilledCall,
  type DrillReport,
  type DrillRequest,
} from '@/lib/contracts/drills';
import { Problem } from '@/lib/core/problem';
import type { Graph } from '../graph';
import type { Settings } from '../step';
import { playRun, type Detour, type Injection, type Play } from './play';
import { stageWorkflow, type DrillSource, type Role, type Stage } from './stage';
import { standInGraph } from './stand-ins';

/** Listing all of them for every case would grow with the square of the graph. */
const WRITES_LISTED = 25;

/** The fewest roles whose `when` must be overruled for a run to get to `role`. */
function wayTo(role: Role | undefined, reached: Set<Role>): Role[] {
  if (!role || reached.has(role)) return [];
  const parents = role.vertex.after.map((name) => role.stage.roles.get(name)!);
  if (parents.some((parent) => reached.has(parent))) return [role];
  return [role, ...wayTo(parents[0] ?? role.stage.loop, reached)];
}

function detoursAt({ path, vertex, calls: [call] }: Role): Detour[] {
  if (vertex.step.signal?.onTimeout) return [{ vertex: path, status: 'timeout' }];
  if (!call?.acceptStatus.length) return [];
  return Array.from(new Set([200, ...call.acceptStatus]), (status) => ({ vertex: path, status }));
}

function caseOf({ call, fault }: Injection, { struck, written }: Play): DrillCase {
  if (!struck) throw new Error(`The drill did not get to ${call.vertex}`);
  const { response, lastFailure, effect, sends } = struck.call;
  const writes = [...written];
  return {
    fault,
    stopsAt: response ? null : call.vertex,
    kind: lastFailure?.kind ?? null,
    effect,
    sends,
    seconds: struck.seconds,
    retrySafe: struck.retrySafe,
    written: writes.slice(-WRITES_LISTED).map(({ vertex }) => vertex),
    writtenCount: writes.length,
    withoutUndoCount: writes.filter(({ undo }) => !undo).length,
  };
}

/**
 * Plays a workflow once with no fault, then once for each fault at each call. `sources` holds the workflows
 * that its loops start. Yields often, so that its caller can let other work in.
 */
export function* drill(
  root: DrillSource,
  { sources, settings, now }: { sources: Map<string, DrillSource>; settings: Settings; now: number },
  request: DrillRequest,
): Generator<void, DrillReport> {
  const outputs = new Map(Object.entries(request.outputs ?? {}));
  const { stage, roles } = stageWorkflow(root, { sources, vars: settings.vars, outputs });
  const unknown = [...outputs.keys()].filter((path) => !roles.some((role) => role.path === path));
  if (unknown.length)
    throw Problem.of(unknown.map((path) => ({ path: `outputs.${path}`, message: 'names no vertex' })));
  const misfits = roles.flatMap(({ path, vertex, output }) =>
    (outputs.has(path) ? (vertex.step.signal?.check(output) ?? []) : []).map((issue) => ({
      ...issue,
      path: issue.path ? `outputs.${path}.${issue.path}` : `outputs.${path}`,
    })),
  );
  if (misfits.length) throw Problem.of(misfits);
  const given = request.input === undefined ? root.sample?.input : request.input;
  const input = given === undefined ? stage.maker.complete('input', undefined) : given;

  const warnings = new Map<string, string>();
  let forced = new Set<Role>();
  let currentDetour: Detour | undefined;
  const prompter = {
    checksRequests: true,
    isForced: (role: Role) => forced.has(role),
    timesOut: (role: Role) => currentDetour?.vertex === role.path,
    warn(path: string, message: string) {
      if (this.checksRequests && !warnings.has(path)) warnings.set(path, message);
    },
  };
  const graphs = new Map<Stage, Graph>();
  function graphOf(staged: Stage): Graph {
    if (!graphs.has(staged)) graphs.set(staged, standInGraph(staged, prompter));
    return graphs.get(staged)!;
  }
  function* played(detour?: Detour, injection?: Injection): Generator<void, Play> {
    currentDetour = detour;
    const play: Play = { graphOf, settings, detour, injection, reached: new Set(), written: new Set() };
    yield* playRun(play, stage, { input }, now);
    return play;
  }

  const { reached } = yield* played();
  prompter.checksRequests = false;
  const detours = new Map<Role, Detour>();
  for (const detour of roles.filter((role) => reached.has(role)).flatMap(detoursAt)) {
    for (const role of (yield* played(detour)).reached) {
      if (!reached.has(role) && !detours.has(role)) detours.set(role, detour);
    }
  }

  const calls: DrilledCall[] = [];
  for (const role of roles) {
    const detour = detours.get(role);
    forced = new Set(detour ? [] : wayTo(role, reached));
    for (const call of role.calls) {
      const cases: DrillCase[] = [];
      for (const fault of FAULTS) cases.push(caseOf({ call, fault }, yield* played(detour, { call, fault })));
      const { vertex, method, destination, write, idempotent, undo } = call;
      calls.push({
        vertex,
        method,
        destination,
        write,
        idempotent,
        undo,
        reachedBy: detour ?? null,
        forced: forced.size > 0,
        cases,
      });
    }
  }
  return {
    workflow: root.graph.name,
    version: root.version,
    sampleRunId: root.sample?.runId ?? null,
    calls,
    warnings: [...warnings].map(([vertex, message]) => ({ vertex, message })),
  };
}
