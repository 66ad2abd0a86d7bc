import { type Issue, Problem } from '@/lib/core/problem';
import type { Graph } from '../graph/graph';
import { emptyRunState } from '../state';
import { attempt, lookAhead, scopeSoFar } from './look-ahead';

/** Refuses an `onTimeout` that would stop every run that gets it, which might not show for days. */
export function checkTimeoutOutputs(graph: Graph): void {
  const anyRun = { state: emptyRunState(), scope: {} };
  const issues: Issue[] = [];
  for (const vertex of graph.vertices.values()) {
    const onTimeout = vertex.step.signal?.onTimeout;
    const output = onTimeout && attempt(() => onTimeout(scopeSoFar(graph, anyRun))).value;
    if (output === undefined) continue;
    for (const { path, message } of lookAhead(graph, anyRun, vertex, output))
      issues.push({ path: `vertices.${vertex.name}.config.onTimeout`, message: `${path} ${message}`.trim() });
  }
  if (issues.length > 0) throw Problem.of(issues);
}
