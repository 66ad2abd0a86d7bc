'use client';
import { useState } from 'react';
import { FormDialog } from '@/components/ui/dialog';
import { JsonField, useJsonDraft } from '@/components/ui/json-field';
import { useApiMutation } from '@/lib/client/hooks';
import { sendSignal } from '@/lib/contracts/runs';

export function SignalDialog({ runId, name, onClose }: { runId: string; name: string; onClose: () => void }) {
  const [text, setText] = useState('{}');
  const draft = useJsonDraft(text);
  const send = useApiMutation(sendSignal, { inlineError: true, success: 'Signal sent', onSuccess: onClose });
  return (
    <FormDialog
      title={`Send the signal ${name}`}
      description="The payload becomes the step’s output, and the run goes on."
      onClose={onClose}
      onSubmit={() => send.mutate({ params: { id: runId, name }, body: draft.value })}
      action="Send"
      disabledReason={draft.problem?.message}
      mutation={send}
    >
      <JsonField label="Payload" draft={draft} onChange={setText} />
    </FormDialog>
  );
}
