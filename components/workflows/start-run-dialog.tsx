import { Play } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { Button, ButtonLink } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input, Select } from '@/components/ui/field';
import { JsonField, useJsonDraft } from '@/components/ui/json-field';
import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import { Loaded } from '@/components/ui/states';
import { useApi, useFormMutation } from '@/lib/client/hooks';
import { inputFields, inputFromForm, type InputField } from '@/lib/client/input-form';
import type { ApiOutput } from '@/lib/contracts/api-call';
import { startRun } from '@/lib/contracts/runs';
import { getVersion, type Workflow } from '@/lib/contracts/workflows';
import { isActive } from '@/lib/core/deploy/plan';
import { stringifyJson, type Json } from '@/lib/core/json';

interface ControlProps {
  field: InputField;
  text: string;
  onChange: (text: string) => void;
}

function Control({ field, text, onChange }: ControlProps) {
  const { name, label, description, required, kind, choices } = field;
  const shared = {
    value: text,
    required,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  return (
    <Field
      label={required ? label : `${label} (optional)`}
      hint={description ?? (kind === 'json' && 'As JSON')}
      path={`input.${name}`}
    >
      {kind === 'choice' ? (
        <Select {...shared}>
          <option value="">{required ? 'Choose' : 'Not set'}</option>
          {choices.map((choice) => (
            <option key={stringifyJson(choice)} value={stringifyJson(choice)}>
              {typeof choice === 'string' ? choice : stringifyJson(choice)}
            </option>
          ))}
        </Select>
      ) : (
        <Input {...shared} autoComplete="off" className={kind === 'text' ? undefined : 'font-mono'} />
      )}
    </Field>
  );
}

function AlreadyStarted({
  run: { id, key, createdAt, alreadyStarted },
}: {
  run: ApiOutput<typeof startRun>;
}) {
  const open = (
    <ButtonLink size="sm" href={`/runs/${id}`}>
      Open that run
    </ButtonLink>
  );
  return (
    <Note role="alert" tone="warning" title="Nothing was started" action={open}>
      A run with the key {key} was started <RelativeTime at={createdAt} />, with{' '}
      {alreadyStarted?.sameInput ? 'the same input' : 'another input'}. A new run needs a new key.
    </Note>
  );
}

function routingOf({ liveVersion, deployment }: Workflow): string {
  if (!deployment || !isActive(deployment.status)) return `It runs on v${liveVersion}.`;
  return `${deployment.percent}% of new runs go to v${deployment.version}, and the rest to v${liveVersion}.`;
}

export function StartRunDialog({ workflow, onClose }: { workflow: Workflow; onClose: () => void }) {
  const { name, liveVersion } = workflow;
  const router = useRouter();
  const live = useApi(getVersion, { params: { name, version: liveVersion } }, { keepPrevious: true });
  const start = useFormMutation(
    startRun,
    ({ id, alreadyStarted }) => alreadyStarted || router.push(`/runs/${id}`),
  );
  const [typed, setTyped] = useState<ReadonlyMap<string, string>>(new Map());
  const [json, setJson] = useState<string>();
  const [key, setKey] = useState('');
  const [unreadable, setUnreadable] = useState<Error | null>(null);

  const fields = inputFields(live.data?.definition ?? null);
  const texts = fields.map((field) => typed.get(field.name) ?? field.initial);
  const jsonText = json ?? (fields.length ? undefined : '{}');
  const draft = useJsonDraft(jsonText ?? '{}');

  function withInput(then: (input: Json) => void) {
    try {
      then(jsonText === undefined ? inputFromForm(fields, texts) : (draft.value ?? null));
      setUnreadable(null);
    } catch (problem) {
      setUnreadable(problem as Error);
    }
  }

  return (
    <FormDialog
      title={`Start a run of ${name}`}
      description={routingOf(workflow)}
      onClose={onClose}
      onSubmit={() =>
        withInput((input) => start.mutate({ body: { workflow: name, input, key: key || undefined } }))
      }
      action="Start run"
      icon={Play}
      disabledReason={live.data ? draft.problem?.message : 'Wait for the form'}
      mutation={{
        ...start,
        isSuccess: start.isSuccess && !start.data.alreadyStarted,
        error: unreadable ?? start.error,
      }}
      footer={
        jsonText === undefined && (
          <Button
            variant="ghost"
            className="mr-auto"
            onClick={() => withInput((input) => setJson(stringifyJson(input, 2)))}
          >
            Edit as JSON
          </Button>
        )
      }
    >
      <Loaded query={live}>
        {() => (
          <>
            {jsonText === undefined ? (
              fields.map((field, index) => (
                <Control
                  key={field.name}
                  field={field}
                  text={texts[index] ?? ''}
                  onChange={(text) => setTyped(new Map(typed).set(field.name, text))}
                />
              ))
            ) : (
              <JsonField label="Input" draft={draft} onChange={setJson} />
            )}
            <Field label="Key (optional)" path="key" hint="If a run has this key already, nothing starts.">
              <Input value={key} onChange={(event) => setKey(event.target.value)} autoComplete="off" />
            </Field>
            {start.data?.alreadyStarted && <AlreadyStarted run={start.data} />}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
