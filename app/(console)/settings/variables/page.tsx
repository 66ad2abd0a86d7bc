import { NamedValues } from '@/components/settings/named-values';

export default function VariablesPage() {
  return <NamedValues kind="variable" />;
}
