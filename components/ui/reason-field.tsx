import { MAX_REASON_LENGTH } from '@/lib/contracts/fields';
import { Field, Input } from './field';

interface Props {
  value: string;
  onChange: (reason: string) => void;
  placeholder?: string;
}

export function ReasonField({ onChange, ...input }: Props) {
  return (
    <Field label="Reason (optional)">
      <Input
        placeholder="For the audit log"
        maxLength={MAX_REASON_LENGTH}
        {...input}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}
