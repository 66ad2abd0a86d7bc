'use client';
import { useState } from 'react';
import { Badge } from '@/components/ui/badge';
import { FormDialog } from '@/components/ui/dialog';
import { JsonField, useJsonDraft } from '@/components/ui/json-field';
import { useApiMutation } from '@/lib/client/hooks';
import { outputSkeleton } from '@/lib/client/read-fields';
import { signalFields, type SignalField, wholeHint } from '@/lib/client/signal-fields';
import { type PayloadNeeds, sendSignal } from '@/lib/contracts/runs';
import { stringifyJson } from '@/lib/core/json';

interface Props {
  runId: string;
  name: string;
  needs?: PayloadNeeds;
  onClose: () => void;
}

function Fields({ fields }: { fields: SignalField[] }) {
  return (
    <ul aria-label="Fields" className="flex flex-col gap-1.5">
      {fields.map(({ path, required, hint }) => (
        <li key={path} className="flex flex-wrap items-center gap-x-2 text-xs wrap-anywhere">
          <code className="font-mono font-medium">{path}</code>
          {required && <Badge tone="accent">Required</Badge>}
          <span className="text-muted">{hint}</span>
        </li>
      ))}
    </ul>
  );
}

export function SignalDialog({ runId, name, needs, onClose }: Props) {
  const fields = needs ? signalFields(needs) : [];
  const required = fields.filter((field) => field.required).map(({ path }) => path);
  const [blank] = useState(() => stringifyJson(outputSkeleton(required), 2));
  const [text, setText] = useState(blank);
  const draft = useJsonDraft(text);
  const send = useApiMutation(sendSignal, { inlineError: true, success: 'Signal sent', onSuccess: onClose });
  // A null left in place could pass for "not approved", so the blank payload itself cannot be sent.
  const isUnfilled = required.length > 0 && text === blank;
  return (
    <FormDialog
      title={`Send the signal ${name}`}
      description="The payload becomes the step’s output, and the run goes on. It cannot be taken back."
      onClose={onClose}
      onSubmit={() => send.mutate({ params: { id: runId, name }, body: draft.value })}
      action="Send"
      disabledReason={draft.problem?.message ?? (isUnfilled && `Fill in ${required.join(', ')}`)}
      mutation={send}
    >
      {fields.length > 0 && <Fields fields={fields} />}
      <JsonField label="Payload" draft={draft} onChange={setText} hint={needs && wholeHint(needs)} />
    </FormDialog>
  );
}
