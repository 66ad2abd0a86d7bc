import type { DeploymentRequest } from '@/lib/contracts/deployments';
import { clock } from '@/lib/core/clock';
import { explain } from '@/lib/core/deploy/explain';
import { DEPLOY_WORKFLOW, isActive, percentAt, switchesAtOnce } from '@/lib/core/deploy/plan';
import { newId } from '@/lib/core/id';
import { stringifyJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { readRouting } from '@/lib/engine/catalog/read-catalog';
import { insertRuns } from '@/lib/engine/commits/insert-runs';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { findWorkflow, refuseEndlessLoops, storeVersion } from '@/lib/features/workflows';
import { endDeployment } from './end';
import { beginProgress } from './progress';
import {
  insertDeployment,
  lockDeployments,
  selectDeployments,
  type StoredDeployment,
} from './queries/deployments';
import { readBaseline } from './queries/evidence';
import { markRolledBack, writeRouting } from './queries/routing';
import { deployDefinition } from './system-workflow';

/** Answers with the live version. */
async function checkDeployable(sql: Sql, workflow: string, version: number): Promise<number> {
  if (workflow === DEPLOY_WORKFLOW) throw new Problem(400, `${workflow} is built in, and cannot be deployed`);
  const { liveVersion, latestVersion } = await findWorkflow(sql, workflow);
  const refuse = (message: string, status: number) => Problem.of([{ path: 'version', message }], status);
  if (version > latestVersion) throw refuse(`${workflow} has no version ${version}`, 404);
  const [newest] = await selectDeployments(sql, workflow, 1);
  if (newest && isActive(newest.status)) {
    throw new Problem(
      409,
      `v${newest.version} of ${workflow} is being deployed (${newest.id}). Promote it or roll it back first`,
    );
  }
  if (version === liveVersion) throw refuse(`v${version} of ${workflow} is already live`, 409);
  return liveVersion;
}

/** Call this after `writeRouting`. Its lock keeps the epoch from changing, and two callers from storing one definition. */
async function startSystemRun(
  sql: Sql,
  { id, runId, workflow, version, plan }: StoredDeployment,
): Promise<void> {
  const definition = deployDefinition(plan.stages);
  const where = { workflow: DEPLOY_WORKFLOW, definition: stringifyJson(definition) };
  const systemVersion =
    (await sql.prisma.workflowVersion.findFirst({ where }))?.version ??
    (await storeVersion(sql, {
      name: DEPLOY_WORKFLOW,
      definition,
      source: stringifyJson(definition, 2),
      actor: ACTORS.seawall,
    }));
  const { epoch } = (await readRouting(sql, DEPLOY_WORKFLOW))!;
  const inputText = stringifyJson({ workflow, version, deployment: id });
  await insertRuns(sql, [
    { id: runId, workflow: DEPLOY_WORKFLOW, version: systemVersion, epoch, trigger: 'deploy', inputText },
  ]);
}

/** The deployment, its first weight and its run are stored together or not at all. */
export async function createDeployment(
  context: Context,
  workflow: string,
  { version, reason, ...plan }: DeploymentRequest,
  actor: string,
): Promise<{ id: string; runId: string }> {
  const { db, catalog, engine } = context;
  const graph = await catalog.graphIfRunnable(workflow, version);
  if (graph) await refuseEndlessLoops(context, graph);
  const created = await db.transaction(async (sql) => {
    await lockDeployments(sql, { workflow });
    const previousVersion = await checkDeployable(sql, workflow, version);
    const baseline = await readBaseline(sql, workflow, previousVersion, clock.now());
    const id = newId();
    const detail = { workflow, version, previousVersion, ...plan };
    await recordAudit(sql, { actor, action: 'deployment.start', subject: id, reason, detail });
    await markRolledBack(sql, workflow, version, false);

    const candidate = { version, percent: percentAt(plan, 0) };
    const now = await writeRouting(sql, workflow, { liveVersion: previousVersion, candidate });
    const terms = { workflow, version, previousVersion, plan };
    const deployment: StoredDeployment = {
      ...terms,
      id,
      runId: newId(),
      status: 'RUNNING',
      reason: explain({ finding: 'gathering', basis: [] }, terms),
      progress: beginProgress(baseline, now),
      actor,
      createdAt: new Date(now),
      endedAt: null,
      pausedReason: null,
      countingUntil: null,
      isNewest: true,
    };
    await insertDeployment(sql, deployment);
    await startSystemRun(sql, deployment);
    if (switchesAtOnce(plan)) {
      await endDeployment(sql, deployment, {
        status: 'PROMOTED',
        actor,
        reason: `${actor} switched to v${version} at once.`,
      });
    }
    return { id, runId: deployment.runId };
  });
  await catalog.refresh();
  engine.wake();
  return created;
}
