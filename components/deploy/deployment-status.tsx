import { CircleCheck, CircleDotDashed, CirclePause, Hourglass, Undo2 } from 'lucide-react';
import { Status, type StatusLook } from '@/components/ui/status';
import type { Deployment } from '@/lib/contracts/deployments';
import { isActive } from '@/lib/core/deploy/plan';

export const DEPLOYMENT_LOOKS = {
  RUNNING: { label: 'Deploying', tone: 'accent', icon: CircleDotDashed },
  HELD: { label: 'Held', tone: 'warning', icon: Hourglass },
  PAUSED: { label: 'Paused', tone: 'neutral', icon: CirclePause },
  PROMOTED: { label: 'Promoted', tone: 'success', icon: CircleCheck },
  ROLLED_BACK: { label: 'Rolled back', tone: 'danger', icon: Undo2 },
} as const satisfies Record<Deployment['status'], StatusLook>;

export function headline({ status, version, previousVersion, percent }: Deployment): string {
  return {
    RUNNING: `v${version} takes ${percent}% of new runs`,
    HELD: `v${version} is held at ${percent}% of new runs`,
    PAUSED: `v${version} is paused at ${percent}% of new runs`,
    PROMOTED: `v${version} replaced v${previousVersion}`,
    ROLLED_BACK: `v${version} was rolled back to v${previousVersion}`,
  }[status];
}

export function DeploymentStatus({
  deployment,
  withVersion,
}: {
  deployment: Deployment;
  withVersion?: boolean;
}) {
  const { status, version, percent } = deployment;
  const look = DEPLOYMENT_LOOKS[status];
  const label = isActive(status) ? `${look.label} at ${percent}%` : look.label;
  return <Status {...look} label={withVersion ? `v${version} ${label.toLowerCase()}` : label} />;
}
