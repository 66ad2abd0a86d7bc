import { clock } from '@/lib/core/clock';
import { MIB } from '@/lib/core/limits';
import type { ActiveRun } from '../runs/active-run';
import type { PendingChange } from '../runs/change-builder';
import { valueRowsOf } from './commit-parts';

const MOST_CHANGES = 1000;
const MOST_BYTES = 8 * MIB;
/** A change of this size is large. A commit takes large ones until it has `LARGE_BYTES_IN_COMMIT` of them. */
const LARGE_BYTES = 32 * 1024;
const LARGE_BYTES_IN_COMMIT = 2 * MIB;
/** When large changes make a commit slower than `afterMs`, they pause for as long as it took, up to `mostMs`. */
const LARGE_PAUSE = { afterMs: 100, mostMs: 1000 };
/** Large changes pause only if another workflow, which could use the gap, has had a change this recently. */
const OTHER_WORKFLOW_MS = 2000;

function bytesOf(change: PendingChange): number {
  const { journal, start, children } = change;
  let bytes = (journal?.events.length ?? 0) + (start?.inputText.length ?? 0);
  for (const { json } of valueRowsOf(change)) bytes += json.length;
  for (const { inputText } of children ?? []) bytes += inputText.length;
  return bytes;
}

/**
 * The runs that have something to commit. Small changes go first, in the order in which they came. Large ones follow
 * a few to a commit, workflow by workflow, so that a small change never waits for a backlog of them.
 */
export class CommitQueue {
  private changed = new Set<ActiveRun>();
  /** The runs whose change is large. Each joins `ready` once its values are masked. */
  private readonly large = new Set<ActiveRun>();
  /** By workflow, in the order in which they are served. */
  private readonly ready = new Map<string, ActiveRun[]>();
  private largeTakenAt: number | undefined;
  private isLargePaused = false;
  private lastWorkflow: string | undefined;
  private workflowChangedAt = -Infinity;

  constructor(private readonly onReady: () => void) {}

  get hasChanges(): boolean {
    return this.changed.size > 0 || (this.ready.size > 0 && !this.isLargePaused);
  }

  add(run: ActiveRun): void {
    if (!this.large.has(run)) this.changed.add(run);
  }

  /** The changes for the next commit. Call `noteCommitted` when it is over. */
  take(): PendingChange[] {
    const changes: PendingChange[] = [];
    let bytes = 0;
    for (const run of this.changed) {
      this.changed.delete(run);
      if (!run.mayCommit) continue;
      if (run.changes.uncommittedBytes >= LARGE_BYTES) this.addLarge(run);
      else bytes += this.takeFrom(run, changes);
      if (changes.length >= MOST_CHANGES || bytes >= MOST_BYTES) break;
    }
    // The tables that a long-lived Set discards would keep these runs in memory until a full collection.
    if (this.changed.size === 0) this.changed = new Set();
    if (this.ready.size > 0 && !this.isLargePaused) this.takeLarge(changes);
    return changes;
  }

  /** Pauses large changes after a slow commit. A light run needs several commits, and would wait behind one at each. */
  noteCommitted(): void {
    if (this.largeTakenAt === undefined) return;
    const now = clock.monotonic();
    const tookMs = now - this.largeTakenAt;
    this.largeTakenAt = undefined;
    if (tookMs < LARGE_PAUSE.afterMs || now - this.workflowChangedAt > OTHER_WORKFLOW_MS) return;
    this.isLargePaused = true;
    const wake = () => {
      this.isLargePaused = false;
      this.onReady();
    };
    clock.setTimeout(wake, Math.min(tookMs, LARGE_PAUSE.mostMs));
  }

  private takeFrom(run: ActiveRun, changes: PendingChange[]): number {
    if (run.workflow !== this.lastWorkflow && this.lastWorkflow !== undefined)
      this.workflowChangedAt = clock.monotonic();
    this.lastWorkflow = run.workflow;
    const change = run.takeChange();
    changes.push(change);
    return bytesOf(change);
  }

  private addLarge(run: ActiveRun): void {
    this.large.add(run);
    void run.changes.maskLargeValues().finally(() => {
      const runs = this.ready.get(run.workflow);
      if (runs) runs.push(run);
      else this.ready.set(run.workflow, [run]);
      this.onReady();
    });
  }

  /** Round robin: a workflow that is served moves to the end of the map, where this loop reaches it again. */
  private takeLarge(changes: PendingChange[]): void {
    let bytes = 0;
    for (const [workflow, runs] of this.ready) {
      const run = runs.shift()!;
      this.large.delete(run);
      this.ready.delete(workflow);
      if (runs.length > 0) this.ready.set(workflow, runs);
      if (!run.mayCommit) continue;
      this.largeTakenAt ??= clock.monotonic();
      bytes += this.takeFrom(run, changes);
      if (bytes >= LARGE_BYTES_IN_COMMIT) return;
    }
  }
}
