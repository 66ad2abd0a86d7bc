'use client';
import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { Card, Facts } from '@/components/ui/card';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input } from '@/components/ui/field';
import { ErrorNote, Note } from '@/components/ui/note';
import { Loaded } from '@/components/ui/states';
import { useApi, useFormMutation } from '@/lib/client/hooks';
import { useDebounced } from '@/lib/client/use-debounced';
import { useFields } from '@/lib/client/use-fields';
import { MAX_REASON_LENGTH } from '@/lib/contracts/fields';
import {
  daysAsText,
  describePeriod,
  describeShortening,
  getRetention,
  previewRetention,
  type RetentionSetting,
  setRetention,
} from '@/lib/contracts/retention';
import { parseShape } from '@/lib/core/validation/validate';
import { SettingsPage } from './settings-page';

function RetentionDialog({ present, onClose }: { present: RetentionSetting; onClose: () => void }) {
  const [typed, bind] = useFields({ days: String(present.days ?? ''), reason: '' });
  const text = typed.days.trim();
  const parsed = parseShape(daysAsText.nullable(), text || null);
  const days = parsed.data ?? null;
  const isShorter = days !== null && days < (present.days ?? Infinity);
  const isSettled = useDebounced(days) === days;
  const preview = useApi(
    previewRetention,
    { query: { days: days ?? 0 } },
    { enabled: isShorter && isSettled },
  );
  const save = useFormMutation(setRetention, onClose, 'Retention saved');
  const fault = parsed.error?.issues[0]?.message;
  // Saving an unchanged value would overwrite whatever a colleague has chosen since the dialog opened.
  const isUnchanged = present.setBy !== null && days === present.days;
  const isCounting = isShorter && preview.isPending;

  return (
    <FormDialog
      title="Change the retention"
      description="It holds for every server and worker at once."
      action={parsed.success ? `Keep runs ${describePeriod(days)}` : 'Save'}
      disabledReason={
        (fault && `The days ${fault}`) ||
        (isUnchanged && 'Nothing has changed') ||
        (isCounting && 'Counting the runs that this would remove')
      }
      mutation={save}
      onSubmit={() => save.mutate({ body: { days, allowShorter: isShorter, reason: typed.reason } })}
      onClose={onClose}
    >
      <Field label="Days" hint="0.5 is 12 hours. Leave it empty to keep runs for ever." error={fault}>
        <Input inputMode="decimal" autoComplete="off" {...bind('days')} />
      </Field>
      <Field label="Reason" hint="For the audit log.">
        <Input maxLength={MAX_REASON_LENGTH} autoComplete="off" {...bind('reason')} />
      </Field>
      {isShorter && (
        <Note tone="warning" title="Runs will be kept for less time">
          {preview.data && describeShortening(preview.data)}
          {isCounting && 'Counting the runs that this would remove…'}
        </Note>
      )}
      <ErrorNote error={preview.error} />
    </FormDialog>
  );
}

export function Retention() {
  const [edited, setEdited] = useState<RetentionSetting>();
  return (
    <SettingsPage
      title="Retention"
      description="How long a closed run and its key are kept. Running and failed runs stay, however old."
    >
      <Loaded query={useApi(getRetention, {})}>
        {(setting) => (
          <Card className="items-start gap-4">
            {setting.days === null && setting.setBy === null && (
              <Note tone="warning" title="No retention has been chosen since the upgrade">
                No run is removed until an admin chooses one, so the database keeps growing.
              </Note>
            )}
            <Facts
              facts={{
                'Closed runs': `Kept ${describePeriod(setting.days)}`,
                'Set by': setting.setBy ?? 'No admin yet',
              }}
            />
            <Button needs="admin" onClick={() => setEdited(setting)}>
              Change retention
            </Button>
          </Card>
        )}
      </Loaded>
      {edited && <RetentionDialog present={edited} onClose={() => setEdited(undefined)} />}
    </SettingsPage>
  );
}
