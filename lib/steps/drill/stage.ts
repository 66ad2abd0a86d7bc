import type { DrilledCall } from '@/lib/contracts/drills';
import { changesSomething } from '@/lib/core/call';
import { isJsonObject, type Json, type JsonObject } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { isNumeric } from '@/lib/core/decimal';
import type { Graph, Vertex } from '../graph';
import type { CallOutline } from '../step';
import { DataMaker } from './made-up';
import { exampleOf } from './schema-example';

/** Every call costs four runs of the whole graph. */
const MAX_VERTICES = 1000;

/** A workflow version, and a successful run of that workflow to borrow data from. */
export interface DrillSource {
  graph: Graph;
  version: number;
  definition: Json;
  sample?: { runId: string; input: Json; outputs: Map<string, Json> };
}

export interface StagedCall extends Omit<DrilledCall, 'reachedBy' | 'forced' | 'cases'> {
  policy: CallOutline['policy'];
  acceptStatus: number[];
  /** What it answers unless the play says otherwise. */
  status: number;
}

/** A vertex in its place in the drill. A workflow that two loops start is staged twice. */
export interface Role {
  path: string;
  vertex: Vertex;
  stage: Stage;
  /** Its own call first, then an agent's tools. */
  calls: StagedCall[];
  /** Of a loop. Absent when that workflow is not published, or is already on the way here. */
  child?: Stage;
  /** What it gives in place of the real thing. */
  output: Json;
}

export interface Stage {
  source: DrillSource;
  maker: DataMaker;
  roles: Map<string, Role>;
  loop?: Role;
}

export interface Setting {
  sources: Map<string, DrillSource>;
  vars: JsonObject;
  /** Outputs that the caller gave, by path. */
  outputs: Map<string, Json>;
}

const member = (value: Json | undefined, key: string) => (isJsonObject(value) ? value[key] : undefined);
const configOf = (definition: Json, vertex: string) =>
  member(member(member(definition, 'vertices'), vertex), 'config');

export function childWorkflowOf({ definition }: DrillSource, { name, type }: Vertex): string | undefined {
  return type === 'FOR_EACH' ? (member(configOf(definition, name), 'workflow') as string) : undefined;
}

const SHAPES: Record<string, JsonObject> = {
  GATEWAY: { status: 200, headers: {} },
  AGENT: { text: 'text', usage: { inputTokens: 0, outputTokens: 0, turns: 1 } },
};

function outputOf(
  path: string,
  { name, type, step, readFields }: Vertex,
  stage: Stage,
  setting: Setting,
): Json {
  const shape = SHAPES[type];
  const known = setting.outputs.has(path)
    ? setting.outputs.get(path)
    : stage.source.sample?.outputs.get(name);
  if (known === undefined)
    return stage.maker.complete(`steps.${name}`, shape ?? exampleOf(step.signal?.schema), readFields);
  return shape && isJsonObject(known) ? { ...shape, ...known } : known;
}

function callsOf({ path, vertex, stage, output }: Omit<Role, 'calls'>, vars: JsonObject): StagedCall[] {
  const status = member(output, 'status');
  const config = configOf(stage.source.definition, vertex.name);
  const tools = Object.entries((member(config, 'tools') ?? {}) as JsonObject);
  return (vertex.step.calls ?? []).map((call, index) => {
    const [tool, toolConfig] = tools[index - 1] ?? [];
    const { method, policy } = call;
    return {
      vertex: tool === undefined ? path : `${path}/${tool}`,
      method,
      destination: call.destination(vars) ?? null,
      write: changesSomething(policy, method),
      idempotent: policy.repeat !== 'never',
      undo: vertex.undo !== undefined,
      policy,
      acceptStatus: ((member(toolConfig ?? config, 'acceptStatus') ?? []) as Json[]).map(Number),
      status: vertex.type === 'GATEWAY' && isNumeric(status) ? Number(status) : 200,
    };
  });
}

/** Every role of a workflow and of the children that its loops start, each loop before its child's roles. */
export function stageWorkflow(root: DrillSource, setting: Setting): { stage: Stage; roles: Role[] } {
  const roles: Role[] = [];

  function stageOf(source: DrillSource, loop: Role | undefined, ancestors: string[]): Stage {
    const stage: Stage = { source, maker: new DataMaker(source.definition), roles: new Map(), loop };
    for (const vertex of source.graph.vertices.values()) {
      if (roles.length === MAX_VERTICES) {
        throw new Problem(
          422,
          `A drill takes at most ${MAX_VERTICES} vertices, loops' children included. Drill the children one by one`,
        );
      }
      const path = loop ? `${loop.path}/${vertex.name}` : vertex.name;
      const part = { path, vertex, stage, output: outputOf(path, vertex, stage, setting) };
      const role: Role = { ...part, calls: callsOf(part, setting.vars) };
      stage.roles.set(vertex.name, role);
      roles.push(role);
      const name = childWorkflowOf(source, vertex);
      const child = name !== undefined && !ancestors.includes(name) && setting.sources.get(name);
      if (child) role.child = stageOf(child, role, [...ancestors, name]);
    }
    return stage;
  }

  return { stage: stageOf(root, undefined, [root.graph.name]), roles };
}
