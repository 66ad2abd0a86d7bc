import type { RecoveryPreview, RecoveryRequest } from '@/lib/contracts/recoveries';
import type { Scope } from '@/lib/core/expression/compiler';
import { LIMITS } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { rulesOf } from '@/lib/core/recovery';
import { turns } from '@/lib/core/turns';
import { openRun } from '@/lib/engine/runs/open-run';
import type { Context } from '@/lib/features/context';
import type { CallOutline } from '@/lib/http/prepared-call';
import { scopeOf } from '@/lib/run/facts';
import type { Graph, Vertex } from '@/lib/run/graph/graph';
import type { ChildrenOutline } from '@/lib/steps/step';
import { readOldRuns } from './queries/items';
import type { RunGroup } from './queries/preview';
import { routeSuccessors } from './start-over';
import { unfinishedVertices } from './unfinished-vertices';

const DYNAMIC_HOST = '(chosen by each run)';
/** The console previews as the operator types. Past this, a loop counts as the largest that there can be. */
const MOST_LISTS_FILLED = 20_000;

/** How many calls, by destination. */
type Counts = Map<string, number>;

function addTo(total: Counts, counts: Counts, times = 1): void {
  for (const [name, count] of counts) total.set(name, (total.get(name) ?? 0) + count * times);
}

const hasLoop = (vertices: Iterable<Vertex>) => [...vertices].some(({ step }) => step.children);

/** The most calls that a recovery can lead to, without resends. */
export class CallBound {
  private readonly total: Counts = new Map();
  private readonly openEnded = new Set<string>();
  private readonly pace = turns.pacer('recoveries');
  private listsFilled = 0;

  constructor(
    private readonly context: Context,
    private readonly request: RecoveryRequest,
  ) {}

  get list(): RecoveryPreview['calls'] {
    return [...this.total]
      .filter(([, count]) => count > 0)
      .map(([destination, count]) => ({
        destination,
        count,
        openEnded: this.openEnded.has(destination) || undefined,
      }))
      .sort((a, b) => b.count - a.count);
  }

  /** `graph` is the version that the group's runs will run on. */
  async addGroup(group: RunGroup, graph: Graph): Promise<void> {
    const { request } = this;
    const { sends, work } = rulesOf(request);
    if (!sends) return;
    if (request.action === 'undo' || (work === 'resumes' && group.phase === 'undo')) {
      // A running child has yet to say which of its steps went through.
      const due = group.isRunning ? [...graph.vertices.keys()] : (group.undoable ?? []);
      const calls = due.flatMap((name) => graph.vertices.get(name)?.undo ?? []);
      return addTo(this.total, this.countCalls(calls), group.count);
    }
    const resolved = request.mode && (request.vertex ?? group.failedVertices?.[0]);
    const due = work === 'replaces' ? [...graph.vertices.values()] : unfinishedVertices(graph, group);
    const vertices = due.filter(({ name }) => name !== resolved);
    const scopes = hasLoop(vertices) ? await this.scopesOf(group) : [];
    for (const scope of scopes) addTo(this.total, await this.countRun(vertices, scope, 0));
    addTo(this.total, await this.countRun(vertices, undefined, 0), group.count - scopes.length);
  }

  /** What the first of the group's runs, or their successors, start from. */
  private async scopesOf({ sampleIds }: RunGroup): Promise<Scope[]> {
    const { context, request } = this;
    const { db, catalog } = context;
    const successors =
      request.action === 'start_over' ? await routeSuccessors(context, request, sampleIds) : undefined;
    return (await readOldRuns(db.reports, sampleIds)).flatMap((old) => {
      const { facts } = openRun(catalog, old);
      const start = successors ? successors.get(old.id) : facts;
      if (!start || start instanceof Problem) return [];
      return scopeOf({ ...facts, input: start.input }, {}, catalog.settings.vars);
    });
  }

  private countCalls(calls: CallOutline[]): Counts {
    const counts: Counts = new Map();
    for (const { destination, mostTimes = 1 } of calls) {
      const name = destination(this.context.catalog.settings.vars) ?? DYNAMIC_HOST;
      if (mostTimes === Infinity) this.openEnded.add(name);
      addTo(counts, new Map([[name, mostTimes === Infinity ? 1 : mostTimes]]));
    }
    return counts;
  }

  /** Without `scope`, for a run of which nothing is known. */
  private async countRun(vertices: Vertex[], scope: Scope | undefined, depth: number): Promise<Counts> {
    await this.pace();
    const counts = this.countCalls(vertices.flatMap(({ step }) => step.calls ?? []));
    for (const { step } of depth < LIMITS.loopDepth ? vertices : []) {
      if (step.children) addTo(counts, await this.countLoop(step.children, scope, depth + 1));
    }
    return counts;
  }

  /** While a deployment is under way, a child may get either version. */
  private async countLoop(loop: ChildrenOutline, scope: Scope | undefined, depth: number): Promise<Counts> {
    await this.pace();
    const items = scope && this.listsFilled++ < MOST_LISTS_FILLED ? loop.foreseeItems(scope) : undefined;
    const most: Counts = new Map();
    for (const graph of await this.graphsOf(loop.workflow)) {
      const vertices = [...graph.vertices.values()];
      const counts: Counts = new Map();
      let unforeseen = items?.length ?? LIMITS.loopItems;
      for (const item of scope && hasLoop(vertices) ? (items ?? []) : []) {
        const input =
          this.listsFilled < MOST_LISTS_FILLED ? loop.foreseeInput({ ...scope!, item }) : undefined;
        if (input === undefined) break;
        addTo(counts, await this.countRun(vertices, { ...scope!, input, item }, depth));
        unforeseen--;
      }
      if (unforeseen > 0) addTo(counts, await this.countRun(vertices, undefined, depth), unforeseen);
      for (const [name, count] of counts) most.set(name, Math.max(count, most.get(name) ?? 0));
    }
    return most;
  }

  private async graphsOf(workflow: string): Promise<Graph[]> {
    const { catalog } = this.context;
    const routing = await catalog.routing(workflow).catch((error: unknown) => {
      if (!(error instanceof Problem)) throw error;
    });
    const versions = routing ? [routing.liveVersion, routing.candidateVersion ?? []].flat() : [];
    const graphs = await Promise.all(versions.map((version) => catalog.graphIfRunnable(workflow, version)));
    return graphs.filter((graph) => graph !== undefined);
  }
}
