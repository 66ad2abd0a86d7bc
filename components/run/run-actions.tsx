import { ActionButtons } from '@/components/recovery/action-buttons';
import { ButtonLink } from '@/components/ui/button';
import type { RecoveryAction } from '@/lib/contracts/recovery-actions';
import type { RunSummary } from '@/lib/contracts/runs';
import { deploymentOf } from './run-summary';

/** Recoveries do not apply to a deployment's run, so such a run links to the deployment's own controls. */
export function RunActions({
  run,
  onAction,
}: {
  run: RunSummary;
  onAction: (action: RecoveryAction) => void;
}) {
  const deployment = deploymentOf(run);
  if (!deployment) return <ActionButtons primary="retry" runs={[run]} onAction={onAction} />;
  return (
    <ButtonLink size="sm" className="self-start" href={`/deployments/${deployment.deployment}`}>
      Open the deployment
    </ButtonLink>
  );
}
