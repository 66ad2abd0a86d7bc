import type { FailureKind } from '@/lib/core/failure';
import { OUTPUT_STEP } from '@/lib/core/step-names';
import type { Graph, Vertex } from './graph';

/** What a run's row says of where it stopped. */
export interface Stop {
  failedVertices: string[] | null;
  kind: FailureKind | null;
}

/** The steps that may still be due: all but the ancestors of the failed ones, which have certainly finished. */
export function unfinishedVertices({ vertices }: Graph, { failedVertices, kind }: Stop): Vertex[] {
  const failed = failedVertices ?? [];
  // The run's output is no vertex, and follows them all.
  const finished = new Set(
    failed.flatMap((name) =>
      name === OUTPUT_STEP ? [...vertices.keys()] : (vertices.get(name)?.after ?? []),
    ),
  );
  for (const name of finished) for (const ancestor of vertices.get(name)?.after ?? []) finished.add(ancestor);
  // Such a loop has started every item, and its failed children are runs of their own.
  if (kind === 'child_failed' && failed.length === 1) finished.add(failed[0]!);
  return [...vertices.values()].filter(({ name }) => !finished.has(name));
}
