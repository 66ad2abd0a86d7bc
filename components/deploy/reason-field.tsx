import { Field, Input } from '@/components/ui/field';

export function ReasonField({ value, onChange }: { value: string; onChange: (reason: string) => void }) {
  return (
    <Field label="Reason (optional)">
      <Input
        value={value}
        maxLength={2000}
        placeholder="For the audit log"
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}
