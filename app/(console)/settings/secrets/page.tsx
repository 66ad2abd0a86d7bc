import { NamedValues } from '@/components/settings/named-values';

export default function SecretsPage() {
  return <NamedValues kind="secret" />;
}
