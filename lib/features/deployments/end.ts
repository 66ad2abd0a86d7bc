import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import { updateDeployment, type StoredDeployment } from './queries/deployments';
import { markRolledBack, writeRouting } from './queries/routing';

interface Ending {
  status: 'PROMOTED' | 'ROLLED_BACK';
  reason: string;
  actor: string;
}

/** Stores the verdict, the routing and the audit entry in the caller's transaction. Refresh the catalog afterwards. */
export async function endDeployment(
  sql: Sql,
  deployment: StoredDeployment,
  { status, reason, actor }: Ending,
) {
  const { id, workflow, version, previousVersion } = deployment;
  const promoted = status === 'PROMOTED';
  await markRolledBack(sql, workflow, version, !promoted);
  const action = promoted ? 'deployment.promote' : 'deployment.roll_back';
  await recordAudit(sql, {
    actor,
    action,
    subject: id,
    reason,
    detail: { workflow, version, previousVersion },
  });

  const now = await writeRouting(sql, workflow, { liveVersion: promoted ? version : previousVersion });
  const endedAt = new Date(now);
  // A rollback after promotion ends the deployment a second time. The runs in between belong to no stage.
  const countingUntil = deployment.endedAt ? deployment.countingUntil : endedAt;
  const ended = { ...deployment, status, reason, endedAt, pausedReason: null, countingUntil };
  await updateDeployment(sql, ended);
  return ended;
}
