import type { Deployment, DeploymentControl } from '@/lib/contracts/deployments';
import { isActive } from '@/lib/core/deploy/plan';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { endDeployment } from './end';
import { updateDeployment, type StoredDeployment } from './queries/deployments';
import { canRollBack, lockDeployment, toDeployment } from './read';

interface Request {
  actor: string;
  reason: string;
}
type Control = (sql: Sql, deployment: StoredDeployment, request: Request) => Promise<StoredDeployment>;

const sentence = (what: string, { actor, reason }: Request) =>
  `${actor} ${what}${reason ? `: ${reason}` : '.'}`;

const promote: Control = async (sql, deployment, request) => {
  const { status, version } = deployment;
  if (status === 'PROMOTED') return deployment;
  if (status === 'ROLLED_BACK') {
    throw new Problem(409, `v${version} was rolled back. Start a new deployment to try it again`);
  }
  const reason = sentence(`promoted v${version}`, request);
  return endDeployment(sql, deployment, { status: 'PROMOTED', actor: request.actor, reason });
};

const rollback: Control = async (sql, deployment, request) => {
  const { status, version, previousVersion, workflow } = deployment;
  if (status === 'ROLLED_BACK') return deployment;
  if (!canRollBack(deployment)) {
    throw new Problem(409, `${workflow} has been deployed again since. Roll back its newest deployment`);
  }
  const what = isActive(status)
    ? `rolled back v${version}`
    : `returned to v${previousVersion} after v${version} was promoted`;
  const reason = sentence(what, request);
  return endDeployment(sql, deployment, { status: 'ROLLED_BACK', actor: request.actor, reason });
};

const setPaused =
  (verb: 'pause' | 'resume'): Control =>
  async (sql, deployment, request) => {
    const { id, status, workflow, version, previousVersion } = deployment;
    if (!isActive(status)) {
      const ending = status === 'PROMOTED' ? 'promoted' : 'rolled back';
      throw new Problem(409, `v${version} has been ${ending}, so there is nothing to ${verb}`);
    }
    const pausedReason = verb === 'pause' ? sentence('paused it', request) : null;
    if ((pausedReason === null) === (deployment.pausedReason === null)) return deployment;
    const detail = { workflow, version, previousVersion };
    await recordAudit(sql, { ...request, action: `deployment.${verb}`, subject: id, detail });
    const changed = { ...deployment, pausedReason };
    await updateDeployment(sql, changed);
    return changed;
  };

const CONTROLS: Record<DeploymentControl, Control> = {
  promote,
  rollback,
  pause: setPaused('pause'),
  resume: setPaused('resume'),
};

/** Asking twice changes nothing more. The deployment's run notices the change at its next look. */
export async function controlDeployment(
  context: Context,
  { id, control }: { id: string; control: DeploymentControl },
  reason: string,
  actor: string,
): Promise<Deployment> {
  const deployment = await context.db.transaction(async (sql) =>
    CONTROLS[control](sql, await lockDeployment(sql, id), { actor, reason }),
  );
  await context.catalog.refresh();
  return toDeployment(deployment);
}
