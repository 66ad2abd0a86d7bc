import { type Scope, tryEvaluate } from '@/lib/core/expression/compiler';
import { groupBy } from '@/lib/core/group-by';
import type { Json } from '@/lib/core/json';
import { formatPath } from '@/lib/core/problem';
import { changedAt, overlap, startsWith, type DataPath } from './data-paths';
import type { Candidates, Read } from './find-reads';
import type { PlannedVertex, PlannedWorkflow } from './plan';

/** A value that conditions see in place of the run's own. Undefined stands for a field that is absent. */
interface Assumption {
  workflow: PlannedWorkflow;
  path: DataPath;
  value: Json | undefined;
}

/** How many combinations of values are tried for one condition. */
const MOST_COMBINATIONS = 5000;
/** For a field that is compared with another, or goes into a sum. */
const ANY_NUMBERS = [0, 2, 1_000_000_000];

const reads = ({ conditionReads }: PlannedVertex, path: DataPath) =>
  conditionReads.some((read) => overlap(read.path, path));

function evaluate(planned: PlannedVertex, scope: Scope, assumptions: Assumption[]): boolean {
  let seen = scope as unknown as Json | undefined;
  for (const { workflow, path, value } of assumptions)
    if (workflow === planned.workflow && reads(planned, path)) seen = changedAt(seen, path, () => value);
  return planned.vertex.when?.(seen as unknown as Scope) ?? true;
}

const holds = (planned: PlannedVertex, scope: Scope, assumptions: Assumption[]) =>
  tryEvaluate(() => evaluate(planned, scope, assumptions)) ?? false;

/** Every way to change some of `fields`, beginning with those that leave the first alone. */
function* combinations(
  workflow: PlannedWorkflow,
  [field, ...others]: Read[],
): Generator<Assumption[], void, void> {
  if (!field) return yield [];
  yield* combinations(workflow, others);
  for (const value of field.candidates)
    for (const rest of combinations(workflow, others)) yield [{ workflow, path: field.path, value }, ...rest];
}

/** The fields that a condition reads, each once, with an object before its members. */
function fieldsOf({ conditionReads }: PlannedVertex): Read[] {
  const fields = Array.from(groupBy(conditionReads, ({ path }) => formatPath(path)).values(), (same) => {
    const candidates: Candidates = [...new Set(same.flatMap((read) => read.candidates))];
    const isNumber = candidates.every((value) => typeof value === 'number');
    return { path: same[0]!.path, candidates: isNumber ? [...candidates, ...ANY_NUMBERS] : candidates };
  });
  return fields.sort((a, b) => a.path.length - b.path.length);
}

/**
 * Decides each `when` so that a run takes the vertices of `route`. Where the run's data fails a condition on it, this
 * looks for values that pass, and all conditions of that workflow then see those values. So the other side of an
 * either/or is skipped, while a branch that would also be taken is kept.
 *
 * The values are found during the first run. Only later runs are right about the conditions that come before them.
 */
export class BranchChooser {
  assumptions: Assumption[] = [];
  /** The route's vertices that have been met: true if the condition holds, false if no values were found for it. */
  private readonly met = new Map<PlannedVertex, boolean>();
  private readonly overruled: PlannedVertex[] = [];

  constructor(private readonly route: ReadonlySet<PlannedVertex> = new Set()) {}

  /** Throws the ExpressionError of a condition off the route. */
  isTaken(planned: PlannedVertex, scope: Scope): boolean {
    if (!this.route.has(planned))
      return !this.isRuledOut(planned) && evaluate(planned, scope, this.assumptions);
    if (!this.met.has(planned)) {
      const isSatisfied = holds(planned, scope, this.assumptions) || this.satisfy(planned, scope);
      this.met.set(planned, isSatisfied);
      if (!isSatisfied) this.overruled.push(planned);
    }
    return true;
  }

  private satisfy(planned: PlannedVertex, scope: Scope): boolean {
    const { workflow } = planned;
    const earlier = [...this.met].filter(([other, holds]) => holds && other.workflow === workflow);
    const wanted = [planned, ...earlier.map(([other]) => other).filter(({ vertex }) => vertex.when)];
    let tries = 0;
    for (const changes of combinations(workflow, fieldsOf(planned))) {
      if (++tries > MOST_COMBINATIONS) break;
      const isReplaced = (old: Assumption) =>
        old.workflow === workflow && changes.some(({ path }) => startsWith(old.path, path));
      const assumptions = [...this.assumptions.filter((old) => !isReplaced(old)), ...changes];
      if (!wanted.every((each) => holds(each, scope, assumptions))) continue;
      this.assumptions = assumptions;
      return true;
    }
    return false;
  }

  /** Its output is assumed to be absent, or it tests the same data as a condition that had to be overruled. */
  private isRuledOut(planned: PlannedVertex): boolean {
    const { workflow, vertex } = planned;
    const isAbsent = ({ path, value, ...rest }: Assumption) =>
      rest.workflow === workflow && value === undefined && startsWith(['steps', vertex.name], path);
    const isRival = (other: PlannedVertex) =>
      other.workflow === workflow && other.conditionReads.some(({ path }) => reads(planned, path));
    return this.assumptions.some(isAbsent) || this.overruled.some(isRival);
  }
}
