import { ChevronsUp, Pause, Play, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { ReasonField } from '@/components/ui/reason-field';
import { useFormMutation } from '@/lib/client/hooks';
import { controlDeployment, type Deployment } from '@/lib/contracts/deployments';
import { isActive } from '@/lib/core/deploy/plan';

function controlsOf({ status, version, previousVersion, percent, canRollBack }: Deployment) {
  const rollback = {
    control: 'rollback',
    icon: Undo2,
    label: isActive(status) ? 'Roll back now' : `Return to v${previousVersion}`,
    consequence: `Every new run starts on v${previousVersion}. Runs that got v${version} stay on it, and you can start the failed ones over.`,
  } as const;
  const promote = {
    control: 'promote',
    icon: ChevronsUp,
    label: 'Promote now',
    consequence: `Every new run starts on v${version}, and the checks stop. One step returns to v${previousVersion}.`,
  } as const;
  const pause = {
    control: 'pause',
    icon: Pause,
    label: 'Pause',
    consequence: `v${version} keeps its ${percent}% of new runs, and no stage passes until you resume. It is still rolled back if it fails more than v${previousVersion}.`,
  } as const;
  const resume = {
    control: 'resume',
    icon: Play,
    label: 'Resume',
    consequence: `It goes on from ${percent}%. The runs and the time of the pause count, so this stage may pass at once.`,
  } as const;
  if (isActive(status)) return [status === 'PAUSED' ? resume : pause, rollback, promote];
  return canRollBack ? [rollback] : [];
}
type Control = ReturnType<typeof controlsOf>[number];

function Confirmation({ id, choice, onClose }: { id: string; choice: Control; onClose: () => void }) {
  const { control, icon, label, consequence } = choice;
  const [reason, setReason] = useState('');
  const send = useFormMutation(controlDeployment, onClose);
  return (
    <FormDialog
      title={label}
      description={consequence}
      onClose={onClose}
      onSubmit={() => send.mutate({ params: { id, control }, body: { reason } })}
      action={label}
      icon={icon}
      mutation={send}
    >
      <ReasonField value={reason} onChange={setReason} />
    </FormDialog>
  );
}

export function DeploymentControls({ deployment }: { deployment: Deployment }) {
  const [choice, setChoice] = useState<Control>();
  return (
    <>
      {controlsOf(deployment).map((each) => (
        <Button key={each.control} icon={each.icon} needs="operator" onClick={() => setChoice(each)}>
          {each.label}
        </Button>
      ))}
      {choice && <Confirmation id={deployment.id} choice={choice} onClose={() => setChoice(undefined)} />}
    </>
  );
}
