import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { compileTemplate } from '@/lib/core/expression/create-compiler';
import { stringifyJson } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import { refuseMasks } from '@/lib/core/masking/edited-input';
import { type Issue, Problem } from '@/lib/core/problem';
import { findRunStatuses } from '@/lib/engine/claims/load-runs';
import type { Context } from '@/lib/features/context';
import { compileNewStart } from './new-start';
import { listChosenWorkflows } from './queries/preview';
import { findOutputFault } from './resolve-output';
import { routeSuccessors } from './start-over';
import { passesLoop } from './tree/descendants';

function shapeIssues(request: RecoveryRequest): Issue[] {
  const { action, mode, runIds, filter } = request;
  const issues: Issue[] = [];
  if (!runIds === !filter) issues.push({ path: 'runIds', message: 'give either runIds or filter' });
  if (action === 'resolve' && !mode) issues.push({ path: 'mode', message: 'is required: continue or close' });
  const onlyFor = (applies: boolean, what: string, ...fields: (keyof RecoveryRequest)[]) => {
    for (const path of fields) {
      if (!applies && request[path] !== undefined) issues.push({ path, message: `is only for ${what}` });
    }
  };
  onlyFor(filter !== undefined, 'a filter', 'exceptRunIds');
  onlyFor(action === 'resolve', 'resolve', 'mode');
  onlyFor(mode === 'continue', 'resolve with mode continue', 'output', 'vertex');
  onlyFor(action === 'start_over', 'start_over', 'version', 'input');
  for (const path of ['input', 'output'] as const) {
    if (Buffer.byteLength(stringifyJson(request[path] ?? null)) > LIMITS.inputBytes) {
      issues.push({ path, message: 'is larger than the limit of 1 MiB' });
    }
  }
  return issues;
}

/** Refuses what could not work for any of the runs, before anything is stored. */
export async function checkRequest(context: Context, request: RecoveryRequest): Promise<void> {
  const issues = shapeIssues(request);
  if (issues.length > 0) throw Problem.of(issues);
  const { runIds = [], input = null, output, version } = request;
  refuseMasks(output ?? null, 'output');
  if (runIds.length !== 1) refuseMasks(input, 'input');
  if (output !== undefined) compileTemplate(output, 'output');
  compileNewStart(request);

  const known = await findRunStatuses(context.db, runIds);
  const unknown = runIds.flatMap((id, index) =>
    known.has(id.toLowerCase()) ? [] : [{ path: `runIds[${index}]`, message: `no run has the id ${id}` }],
  );
  if (unknown.length > 0) throw Problem.of(unknown, 404);

  if (version !== undefined) {
    for (const workflow of await listChosenWorkflows(context.db, request))
      await context.catalog.graph(workflow, version);
  }
  const [only] = runIds.length === 1 ? runIds : [];
  if (only && request.mode === 'continue' && (await passesLoop(context.db, only, request.vertex))) {
    const fault = await findOutputFault(context, context.db, request, only);
    if (fault) throw new Problem(400, fault);
  }
  if (only && request.action === 'start_over') {
    for (const successor of (await routeSuccessors(context, request, runIds)).values()) {
      if (successor instanceof Problem) throw successor;
    }
  }
}
