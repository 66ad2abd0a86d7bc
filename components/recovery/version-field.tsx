import { Field, Input, Select } from '@/components/ui/field';
import { useApi } from '@/lib/client/hooks';
import { getWorkflow, listVersions } from '@/lib/contracts/workflows';

interface Props {
  workflows: string[];
  /** Empty for the live version. */
  value: string;
  onChange: (version: string) => void;
}

function VersionSelect({ workflows: [name = ''], value, onChange }: Props) {
  const options = { enabled: name !== '' };
  const live = useApi(getWorkflow, { params: { name } }, options).data?.liveVersion;
  const versions =
    useApi(listVersions, { params: { name }, query: { limit: 1000 } }, options).data?.items ?? [];
  return (
    <Select value={value} onChange={(event) => onChange(event.target.value)}>
      <option value="">{live ? `Live (v${live})` : 'Live'}</option>
      {versions
        .filter(({ version }) => version !== live || String(version) === value)
        .map(({ version, rolledBack }) => (
          <option key={version} value={version}>
            v{version}
            {rolledBack && ', rolled back'}
          </option>
        ))}
    </Select>
  );
}

/** Several workflows have no one list of versions to pick from, so for them the number is typed. */
export function VersionField({ workflows, value, onChange }: Props) {
  return (
    <Field label="Version" className="w-40">
      {workflows.length <= 1 ? (
        <VersionSelect workflows={workflows} value={value} onChange={onChange} />
      ) : (
        <Input
          inputMode="numeric"
          placeholder="Live"
          value={value}
          onChange={(event) => onChange(event.target.value.replace(/\D/g, ''))}
        />
      )}
    </Field>
  );
}
