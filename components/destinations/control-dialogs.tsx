'use client';
import { useState, type ReactNode } from 'react';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input } from '@/components/ui/field';
import { ReasonField } from '@/components/ui/reason-field';
import { useApiMutation } from '@/lib/client/hooks';
import { controlDestination, type Destination } from '@/lib/contracts/destinations';
import { plural } from '@/lib/core/words';

interface Props {
  destination: Destination;
  onClose: () => void;
}

interface ControlProps extends Props {
  title: string;
  description: string;
  action: string;
  change: Partial<Pick<Destination, 'paused' | 'maxRate' | 'maxConcurrency'>>;
  children?: ReactNode;
}

function ControlDialog({ destination: { name }, change, children, ...dialog }: ControlProps) {
  const [reason, setReason] = useState('');
  const control = useApiMutation(controlDestination, { inlineError: true, onSuccess: dialog.onClose });
  return (
    <FormDialog
      {...dialog}
      onSubmit={() => control.mutate({ params: { name }, body: { ...change, reason } })}
      mutation={control}
    >
      {children}
      <ReasonField value={reason} onChange={setReason} />
    </FormDialog>
  );
}

export function PauseDialog({ pause, ...props }: Props & { pause: boolean }) {
  const { name, waiting } = props.destination;
  const verb = pause ? 'Pause' : 'Resume';
  const description = pause
    ? 'Calls in flight finish. Every other step that calls it waits, in every workflow, until you resume it.'
    : `${plural(waiting, 'waiting step')} will go out, as fast as it takes them.`;
  return (
    <ControlDialog
      {...props}
      title={`${verb} ${name}?`}
      description={description}
      action={verb}
      change={{ paused: pause }}
    />
  );
}

export function CapDialog(props: Props) {
  const { name, maxRate, maxConcurrency } = props.destination;
  const [rate, setRate] = useState(String(maxRate ?? ''));
  const [concurrency, setConcurrency] = useState(String(maxConcurrency ?? ''));
  const capOf = (text: string) => (text === '' ? null : Number(text));
  return (
    <ControlDialog
      {...props}
      title={`Caps for ${name}`}
      description="They hold across all workers. Seawall still slows down below them if it pushes back."
      action="Save caps"
      change={{ maxRate: capOf(rate), maxConcurrency: capOf(concurrency) }}
    >
      <div className="grid grid-cols-2 gap-3">
        <Field label="Sends per second">
          <Input
            type="number"
            min={0.001}
            step="any"
            placeholder="No cap"
            value={rate}
            onChange={(event) => setRate(event.target.value)}
          />
        </Field>
        <Field label="Calls in flight">
          <Input
            type="number"
            min={1}
            placeholder="No cap"
            value={concurrency}
            onChange={(event) => setConcurrency(event.target.value)}
          />
        </Field>
      </div>
    </ControlDialog>
  );
}
