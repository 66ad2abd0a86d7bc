import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { Field, Input } from '@/components/ui/field';
import { MENU_ROW } from '@/components/ui/menu';
import type { FilterProps } from '@/lib/client/run-filter';

const MINUTE = 60_000;
const PRESETS = {
  'Last 15 minutes': 15,
  'Last hour': 60,
  'Last 24 hours': 1440,
  'Last 7 days': 10_080,
  'All time': 0,
};

/** A preset becomes an absolute time, so that a shared link starts at the same run. */
const minutesAgo = (minutes: number) =>
  minutes ? new Date(Date.now() - minutes * MINUTE).toISOString() : undefined;

function toLocal(instant: string | undefined): string {
  if (!instant) return '';
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE).toISOString().slice(0, 19);
}
const toInstant = (local: string) => (local ? new Date(local).toISOString() : undefined);

export function TimeRange({ filter, onChange }: FilterProps) {
  const [from, setFrom] = useState(toLocal(filter.from));
  const [to, setTo] = useState(toLocal(filter.to));
  const local = { type: 'datetime-local', step: 1, max: '9999-01-01T00:00' };
  return (
    <>
      <div className="p-1">
        {Object.entries(PRESETS).map(([label, minutes]) => (
          <button
            key={label}
            type="button"
            className={`${MENU_ROW} hover:bg-subtle focus-visible:bg-subtle w-full`}
            onClick={() => onChange({ from: minutesAgo(minutes), to: undefined })}
          >
            {label}
          </button>
        ))}
      </div>
      <form
        className="flex flex-col gap-2.5 border-t p-3"
        onSubmit={(event) => {
          event.preventDefault();
          onChange({ from: toInstant(from), to: toInstant(to) });
        }}
      >
        <Field label="Started since">
          <Input {...local} value={from} onChange={(event) => setFrom(event.target.value)} />
        </Field>
        <Field label="Started before" hint={`In ${Intl.DateTimeFormat().resolvedOptions().timeZone}`}>
          <Input {...local} value={to} onChange={(event) => setTo(event.target.value)} />
        </Field>
        <Button
          type="submit"
          size="sm"
          disabledReason={from && to && from >= to && 'The end must come after the start'}
        >
          Apply
        </Button>
      </form>
    </>
  );
}
