import type { DrillReport, DrillRequest } from '@/lib/contracts/drills';
import { clock } from '@/lib/core/clock';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { parseJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { turns } from '@/lib/core/turns';
import { readDefinitionText } from '@/lib/engine/catalog/read-catalog';
import type { Context } from '@/lib/features/context';
import { findRunIds } from '@/lib/features/monitor';
import { getRun } from '@/lib/features/runs';
import { drill } from './drill';
import type { DrillSource } from './plan';

const MAX_SECONDS = 60;

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof Problem && error.status === 404)) throw error;
}

async function loadSample(context: Context, workflow: string): Promise<DrillSource['sample']> {
  const [id] = await findRunIds(context.db.reports, { workflow: [workflow], status: ['SUCCEEDED'] }, 1);
  const run = id === undefined ? undefined : await getRun(context, id).catch(unlessMissing);
  if (!run) return undefined;
  const succeeded = Object.entries(run.steps).filter(
    ([, { status, outputOmitted }]) => status === 'SUCCEEDED' && !outputOmitted,
  );
  return {
    runId: run.id,
    input: run.input,
    outputs: new Map(succeeded.map(([name, { output }]) => [name, output])),
  };
}

async function loadSource(context: Context, workflow: string, wanted?: number): Promise<DrillSource> {
  const version = wanted ?? (await context.catalog.routing(workflow)).liveVersion;
  const graph = await context.catalog.graph(workflow, version);
  const definition = parseJson((await readDefinitionText(context.db, workflow, version))!);
  return { graph, version, definition, sample: await loadSample(context, workflow) };
}

/** The live versions of the workflows that loops lead to. */
async function loadChildren(context: Context, root: DrillSource): Promise<Map<string, DrillSource>> {
  const sources = new Map([[root.graph.name, root]]);
  for (const source of sources.values()) {
    for (const vertex of source.graph.vertices.values()) {
      const name = vertex.step.children?.workflow;
      if (name === undefined || sources.has(name)) continue;
      const child = await loadSource(context, name).catch(unlessMissing);
      if (child) sources.set(name, child);
    }
  }
  return sources;
}

export async function runDrill(
  context: Context,
  workflow: string,
  request: DrillRequest,
  signal: AbortSignal,
): Promise<DrillReport> {
  if (workflow === DEPLOY_WORKFLOW)
    throw new Problem(400, `${workflow} is Seawall's own, and makes no calls to drill`);
  await context.catalog.refresh();
  const root = await loadSource(context, workflow, request.version);
  const sources = await loadChildren(context, root);
  const rounds = drill(root, { sources, settings: context.catalog.settings, now: clock.now() }, request);

  const deadline = clock.monotonic() + MAX_SECONDS * 1000;
  const pace = turns.pacer('drills');
  while (clock.monotonic() < deadline && !signal.aborted) {
    await pace();
    const round = rounds.next();
    if (round.done) return round.value;
  }
  throw new Problem(
    422,
    `The drill was stopped at its limit of ${MAX_SECONDS} s. Drill the loops' children one by one`,
  );
}
