import type { RecoveryPreview, RecoveryRequest } from '@/lib/contracts/recoveries';
import { clock } from '@/lib/core/clock';
import type { Context } from '@/lib/features/context';
import type { Graph } from '@/lib/run/graph/graph';
import { CallBound } from './call-bound';
import { estimateSeconds } from './estimate';
import { checkInputTellsRunsApart } from './new-start';
import { listOverlaps } from './queries/overtaken';
import { groupChosenRuns, listSkippedRuns, readVersionStandings, type RunGroup } from './queries/preview';
import { describeSkip } from './queries/read';
import { tryInputs } from './start-over';

const LISTED_SKIPS = 100;

/** Adds up counts by the rest of each entry. */
class Tally<Key extends object> {
  private readonly entries = new Map<string, Key & { count: number }>();

  add(key: Key, count: number): void {
    const text = JSON.stringify(key);
    this.entries.set(text, { ...key, count: count + (this.entries.get(text)?.count ?? 0) });
  }

  get list(): (Key & { count: number })[] {
    return [...this.entries.values()].sort((a, b) => b.count - a.count);
  }
}

function repeatedBy({ action }: RecoveryRequest, group: RunGroup): string[] {
  if (action === 'start_over') return group.writes ?? [];
  if (group.restored && action !== 'undo') return group.writes ?? [];
  const failed = group.retryIsUnsafe ? (group.failedVertices ?? []) : [];
  if (action === 'undo') return failed.filter((name) => name.startsWith('undo:'));
  if (action !== 'retry') return [];
  const writes = failed.filter((name) => group.writes?.includes(name));
  return writes.length > 0 ? writes : failed;
}

/**
 * A run's row does not say which write is in doubt, so these are the steps that wrote or failed, and every PUT
 * and DELETE, of which the row keeps no trace.
 */
function leftByUndo({ undoUncertain, writes, failedVertices, undoable }: RunGroup, graph?: Graph): string[] {
  if (!undoUncertain) return [];
  const tried = new Set([...(writes ?? []), ...(failedVertices ?? [])]);
  for (const [name, { step }] of graph?.vertices ?? []) {
    if (step.calls?.some(({ method }) => method === 'PUT' || method === 'DELETE')) tried.add(name);
  }
  return [...tried].filter((name) => graph?.vertices.get(name)?.undo && !undoable?.includes(name));
}

function effectOf({ kind, effect, sent }: RunGroup): keyof RecoveryPreview['effects'] | undefined {
  // A loop sends nothing itself, and "never sent" would be read as said of its children.
  if (kind === 'child_failed' && effect === 'none') return undefined;
  if (effect === 'none') return sent ? 'refused' : 'neverSent';
  return effect ?? undefined;
}

export async function previewRecovery(context: Context, request: RecoveryRequest): Promise<RecoveryPreview> {
  const { db, catalog } = context;
  const asOf = request.asOf ?? new Date(clock.now()).toISOString();
  const fixed = { ...request, asOf };
  const { refusals, accepted } =
    request.action === 'start_over' ? await tryInputs(context, fixed) : { refusals: [], accepted: 0 };
  const refused = refusals.map(({ runId }) => runId);
  const groups = await groupChosenRuns(db.reports, fixed, refused);
  const standings = await readVersionStandings(db.reports, [
    ...new Set(groups.map(({ workflow }) => workflow)),
  ]);

  const effects = { neverSent: 0, refused: 0, unknown: 0, repeatable: 0, applied: 0 };
  const skips = new Tally<{ reason: NonNullable<RunGroup['skipReason']> }>();
  const writes = new Tally<{ workflow: string; vertex: string }>();
  const notUndone = new Tally<{ workflow: string; vertex: string }>();
  const versions = new Tally<Omit<RecoveryPreview['versions'][number], 'count'>>();
  const failedVertices = new Tally<{ workflow: string; vertex: string; readFields: string[] }>();
  const calls = new CallBound(context, fixed);
  let total = 0;
  let eligible = 0;
  let children = 0;
  for (const group of groups) {
    const { workflow, count, skipReason } = group;
    total += count;
    if (skipReason) skips.add({ reason: skipReason }, count);
    if (skipReason === 'wrong_status' || skipReason === 'system_run') continue;

    const effect = effectOf(group);
    if (effect) effects[effect] += count;
    if (effect === 'unknown' && !group.retryIsUnsafe) effects.repeatable += count;
    for (const vertex of repeatedBy(request, group)) writes.add({ workflow, vertex }, count);
    const ownGraph = await catalog.graphIfRunnable(workflow, group.version);
    if (request.action === 'undo')
      for (const vertex of leftByUndo(group, ownGraph)) notUndone.add({ workflow, vertex }, count);
    for (const vertex of group.failedVertices ?? []) {
      failedVertices.add(
        { workflow, vertex, readFields: ownGraph?.vertices.get(vertex)?.readFields ?? [] },
        count,
      );
    }
    if (skipReason) continue;

    eligible += count;
    children += group.children;
    const { liveVersion = group.version, rolledBack = [] } =
      standings.find((each) => each.workflow === workflow) ?? {};
    const version = request.action === 'start_over' ? (request.version ?? liveVersion) : group.version;
    versions.add({ workflow, version, liveVersion, rolledBack: rolledBack.includes(version) }, count);
    const graph = request.action === 'start_over' ? await catalog.graph(workflow, version) : ownGraph;
    if (graph) await calls.addGroup(group, graph);
  }

  checkInputTellsRunsApart(request, eligible);
  const skipped = total - eligible;
  return {
    asOf,
    total,
    eligible,
    children,
    skipped,
    skips: skips.list.map(({ reason, count }) => describeSkip(reason, count)),
    skippedRuns: skipped > 0 ? await listSkippedRuns(db.reports, fixed, refused, LISTED_SKIPS) : [],
    overlaps: await listOverlaps(db.reports, fixed),
    inputError: refusals[0] ? { ...refusals[0], unchecked: Math.max(0, eligible - accepted) } : null,
    effects,
    repeatedWrites: writes.list,
    notUndone: notUndone.list,
    versions: versions.list,
    failedVertices: failedVertices.list,
    calls: calls.list,
    estimatedSeconds: await estimateSeconds(context, eligible, calls.list),
  };
}
