import type { Deployment } from '@/lib/contracts/deployments';
import { isActive } from '@/lib/core/deploy/plan';
import { Problem } from '@/lib/core/problem';
import type { StoredDeployment } from '@/lib/db/deploy/deployments';
import type { Context } from '../context';
import { endDeployment } from './end';
import { canRollBack, lockDeployment, toDeployment } from './read';

const STATUS_AFTER = { promote: 'PROMOTED', rollback: 'ROLLED_BACK' } as const;

/** Throws if the control does not apply. */
function describe(control: keyof typeof STATUS_AFTER, deployment: StoredDeployment, actor: string): string {
  const { status, version, previousVersion, workflow } = deployment;
  if (isActive(status)) return `${actor} ${control === 'promote' ? 'promoted' : 'rolled back'} v${version}`;
  if (control === 'promote') {
    throw new Problem(409, `v${version} was rolled back. Start a new deployment to try it again`);
  }
  if (!canRollBack(deployment)) {
    throw new Problem(409, `${workflow} has been deployed again since. Roll back its newest deployment`);
  }
  return `${actor} returned to v${previousVersion} after v${version} was promoted`;
}

/** Asking twice changes nothing more. The deployment's run ends at its next look. */
export async function controlDeployment(
  context: Context,
  { id, control }: { id: string; control: keyof typeof STATUS_AFTER },
  reason: string,
  actor: string,
): Promise<Deployment> {
  const status = STATUS_AFTER[control];
  const ended = await context.db.transaction(async (sql) => {
    const deployment = await lockDeployment(sql, id);
    if (deployment.status === status) return deployment;
    const what = describe(control, deployment, actor);
    return endDeployment(sql, deployment, {
      status,
      actor,
      reason: reason ? `${what}: ${reason}` : `${what}.`,
    });
  });
  await context.catalog.refresh();
  return toDeployment(ended);
}
