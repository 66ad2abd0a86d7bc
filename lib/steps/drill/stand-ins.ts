import { ExpressionError, type Scope } from '@/lib/core/expression/compiler';
import { isJsonObject } from '@/lib/core/json';
import { OUTPUT_STEP } from '@/lib/core/run/state';
import type { Graph, Vertex } from '../graph';
import type { ChildRequest, CompiledStep, Decision, StepView } from '../step';
import { childWorkflowOf, type Role, type Stage, type StagedCall } from './stage';

/** The others would meet the same calls. */
const ITEMS_PLAYED = 3;

/** What the stand-ins ask of the play that is under way. */
export interface Prompter {
  /** Whether to evaluate requests, which only a play with no fault needs to. */
  readonly checksRequests: boolean;
  isForced(role: Role): boolean;
  /** Of a WAIT. */
  timesOut(role: Role): boolean;
  warn(path: string, message: string): void;
}

function attempt<Result>(path: string, prompter: Prompter, evaluate: () => Result): Result | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    prompter.warn(path, error.message);
    return undefined;
  }
}

/** It has no way to send: the drill answers for it. */
function stubbed({ destination, policy, method }: StagedCall, name: string): Decision {
  const send = () => Promise.reject(new Error('A drill sends nothing'));
  const shown = { method, url: '', headers: {} };
  return { type: 'call', name, call: { destination: destination ?? 'the destination', policy, shown, send } };
}

/** An agent is taken to use each tool once before its last turn, which is the most that could be written. */
function caller(role: Role, prompter: Prompter): CompiledStep['next'] {
  const { path, vertex, output } = role;
  const calls = [...role.calls.slice(1), role.calls[0]!];
  return (step) => {
    const due = calls.find((call) => !step.answerTo(call.vertex));
    if (due === calls[0] && prompter.checksRequests) attempt(path, prompter, () => vertex.step.next(step));
    if (due) return stubbed(due, due.vertex);
    const { status } = step.answerTo(path)!;
    return {
      type: 'done',
      output: vertex.type === 'GATEWAY' && isJsonObject(output) ? { ...output, status } : output,
    };
  };
}

function looper(role: Role, prompter: Prompter): CompiledStep['next'] {
  const { path, vertex, stage, child } = role;
  const workflow = childWorkflowOf(stage.source, vertex)!;

  function childrenOf(step: StepView, { maker, source }: Stage): ChildRequest[] {
    const real = attempt(path, prompter, () => vertex.step.next(step));
    if (real?.type !== 'spawn') {
      const input = source.sample?.input ?? maker.complete('input', undefined);
      return [{ index: 0, workflow, input, item: maker.complete('item', undefined) }];
    }
    const played = real.children.slice(0, ITEMS_PLAYED);
    if (stage.source.sample) return played;
    return played.map(({ input, item, ...rest }) => ({
      ...rest,
      input: maker.complete('input', input),
      item: maker.complete('item', item),
    }));
  }

  return (step) => {
    if (!child) {
      prompter.warn(
        path,
        `The loop was not played: ${workflow} is not published, or it leads back to itself`,
      );
      return { type: 'done', output: role.output };
    }
    if (!step.loop) return { type: 'spawn', children: childrenOf(step, child) };
    if (step.loop.failed)
      return { type: 'fail', failure: { kind: 'child_failed', effect: 'none', message: '' } };
    const outputs = [...step.loop.outcomes.values()].map(({ output }) => step.read(output));
    return { type: 'done', output: stage.source.sample?.outputs.has(vertex.name) ? role.output : outputs };
  };
}

/** The real step, except that a signal or its timeout comes at once and that a failure on the drill's data stops nothing. */
function lenient(role: Role, prompter: Prompter): CompiledStep['next'] {
  const { path, vertex, output } = role;
  return (step) => {
    // Filled in even when the signal comes, so that a fault in it is warned of.
    const onTimeout = attempt(path, prompter, () => vertex.step.signal?.onTimeout?.(step.scope));
    if (onTimeout !== undefined && prompter.timesOut(role)) return { type: 'done', output: onTimeout };
    const real = attempt(path, prompter, () => vertex.step.next(step));
    if (real?.type === 'done' || (real?.type === 'sleep' && !real.signal)) return real;
    if (real?.type === 'fail') prompter.warn(path, real.failure.message);
    return { type: 'done', output };
  };
}

/** The stage's graph with a stand-in for each step, for the real run machine to walk. */
export function standInGraph({ source, roles, loop }: Stage, prompter: Prompter): Graph {
  const vertices = new Map<string, Vertex>();
  for (const [name, role] of roles) {
    const { vertex, path, calls } = role;
    const standIn = calls.length ? caller : vertex.type === 'FOR_EACH' ? looper : lenient;
    const when = (scope: Scope) =>
      prompter.isForced(role) || (attempt(path, prompter, () => vertex.when?.(scope)) ?? true);
    const copy = { ...vertex, successors: [], when, step: { next: standIn(role, prompter) } };
    vertices.set(name, copy);
    for (const parent of vertex.after) vertices.get(parent)?.successors.push(copy);
  }
  const outputPath = loop ? `${loop.path}/${OUTPUT_STEP}` : OUTPUT_STEP;
  return {
    ...source.graph,
    vertices,
    roots: [...vertices.values()].filter(({ after }) => after.length === 0),
    output: (scope) => attempt(outputPath, prompter, () => source.graph.output?.(scope)) ?? null,
  };
}
