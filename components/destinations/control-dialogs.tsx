'use client';
import { useState, type ReactNode } from 'react';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { Field, Input } from '@/components/ui/field';
import { ErrorNote } from '@/components/ui/note';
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
  submit: string;
  change: Partial<Pick<Destination, 'paused' | 'maxRate' | 'maxConcurrency'>>;
  children?: ReactNode;
}

function ControlDialog({ destination: { name }, submit, change, children, ...dialog }: ControlProps) {
  const [reason, setReason] = useState('');
  const control = useApiMutation(controlDestination, { inlineError: true, onSuccess: dialog.onClose });
  return (
    <Dialog
      {...dialog}
      onSubmit={() => control.mutate({ params: { name }, body: { ...change, reason } })}
      footer={
        <>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={control.isPending}>
            {submit}
          </Button>
        </>
      }
    >
      {children}
      <Field label="Reason" hint="For the audit log">
        <Input value={reason} maxLength={2000} onChange={(event) => setReason(event.target.value)} />
      </Field>
      <ErrorNote error={control.error} />
    </Dialog>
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
      submit={verb}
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
      submit="Save caps"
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
