import { Field, optionsOf, Select } from '@/components/ui/field';
import type { Bound } from '@/lib/client/use-fields';
import { ROLES, type Role } from '@/lib/contracts/route';

export const ROLE_LOOKS: Record<Role, { label: string; hint: string }> = {
  viewer: { label: 'Viewer', hint: 'Sees runs, workflows and the audit log. Changes nothing.' },
  operator: { label: 'Operator', hint: 'Also starts and recovers runs, deploys, and controls destinations.' },
  admin: { label: 'Admin', hint: 'Also publishes workflows, and manages secrets, users, tokens and alerts.' },
};

export const ROLE_OPTIONS = optionsOf(ROLES, (role) => ROLE_LOOKS[role].label);

export function RoleField(control: Bound) {
  return (
    <Field label="Role" hint={ROLE_LOOKS[control.value as Role].hint}>
      <Select {...control}>{ROLE_OPTIONS}</Select>
    </Field>
  );
}
