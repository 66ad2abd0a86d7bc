import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { parseJson } from '@/lib/core/json';
import { isBeingUndone } from '@/lib/core/phase';
import { Problem } from '@/lib/core/problem';
import { ENGINE_STEP } from '@/lib/core/step-names';
import type { Sql } from '@/lib/db/database';
import { readDefinitionText } from '@/lib/engine/catalog/read-catalog';
import { couldWrite } from '@/lib/run/describe/describe-ending';
import { compileWorkflow } from '@/lib/run/graph/compile-workflow';
import { unfinishedVertices } from '@/lib/run/graph/unfinished-vertices';
import {
  type Doubts,
  doubtUndos,
  doubtWrites,
  groupStoppedRuns,
  type StoppedRuns,
} from './queries/restored-doubts';

/** For a version that no longer compiles, of whose steps nothing is known. */
const EVERY_DOUBT: Doubts = {
  writes: [ENGINE_STEP],
  atFailure: true,
  pastFailure: true,
  undoDoubts: [ENGINE_STEP],
};

async function doubtsOf(sql: Sql, runs: StoppedRuns): Promise<Doubts> {
  try {
    const graph = compileWorkflow(
      parseJson((await readDefinitionText(sql, runs.workflow, runs.version)) ?? 'null'),
    );
    const unfinished = unfinishedVertices(graph, runs);
    const writes = unfinished.filter((vertex) => couldWrite(vertex)).map(({ name }) => name);
    const failed = runs.failedVertices ?? [];
    return {
      writes,
      atFailure: writes.some((name) => failed.includes(name)),
      pastFailure: !isBeingUndone(runs) && writes.some((name) => failed.length > 1 || name !== failed[0]),
      undoDoubts: isBeingUndone(runs) ? [] : unfinished.flatMap(({ name, undo }) => (undo ? name : [])),
    };
  } catch (error) {
    if (error instanceof Problem) return EVERY_DOUBT;
    throw error;
  }
}

/**
 * A run that had ended at the backup may have been retried, started over or undone afterwards. Whatever such an
 * action could have written counts as doubtful, so that doing it a second time needs `allowRepeat`.
 */
export async function doubtEndedRuns(sql: Sql, at: number): Promise<void> {
  for (const runs of await groupStoppedRuns(sql)) {
    if (runs.workflow === DEPLOY_WORKFLOW) continue;
    const doubts = await doubtsOf(sql, runs);
    if (doubts.writes.length > 0) await doubtWrites(sql, runs.ids, doubts, at);
  }
  await doubtUndos(sql);
}
