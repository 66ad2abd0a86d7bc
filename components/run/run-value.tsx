import { Download } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '@/components/ui/button';
import { JsonViewer } from '@/components/ui/json-viewer';
import { useApi } from '@/lib/client/hooks';
import { getRunValue } from '@/lib/contracts/run-parts';
import type { OmittedValue } from '@/lib/contracts/runs';
import type { Json } from '@/lib/core/json';
import { formatBytes } from '@/lib/core/words';

/** Up to this size, a value is fetched as soon as it is in view. */
const UNASKED_BYTES = 256 * 1024;

/** A body, output or payload. `placeholder` stands in for one that the run left out, until that is fetched. */
export function useRunValue({ runId, label, value, omitted, onlyIfAsked }: Props): {
  value: Json | undefined;
  placeholder?: ReactNode;
} {
  const [asked, setAsked] = useState(false);
  const enabled = omitted !== undefined && (asked || (!onlyIfAsked && omitted.bytes <= UNASKED_BYTES));
  const query = useApi(getRunValue, { params: { id: runId, valueId: omitted?.id ?? '' } }, { enabled });
  if (!omitted) return { value };
  if (query.data) return query.data;
  const placeholder = (
    <div
      role="group"
      aria-label={label}
      className="bg-canvas flex items-center gap-3 rounded-lg border py-2 pr-2 pl-3 text-xs"
    >
      <p className="min-w-0 flex-1 wrap-anywhere">
        {query.error ? (
          <span role="alert">This could not be loaded: {query.error.message}</span>
        ) : (
          <span className="text-muted">{formatBytes(omitted.bytes)}, not loaded yet</span>
        )}
      </p>
      <Button
        size="sm"
        icon={Download}
        busy={query.isFetching}
        onClick={() => (enabled ? void query.refetch() : setAsked(true))}
      >
        {query.error ? 'Try again' : 'Load'}
      </Button>
    </div>
  );
  return { value: undefined, placeholder };
}

interface Props {
  runId: string;
  label: string;
  value: Json | undefined;
  omitted: OmittedValue | undefined;
  /** For a list, where many would be fetched at once. */
  onlyIfAsked?: boolean;
}

export function RunValue(props: Props) {
  const { value = null, placeholder } = useRunValue(props);
  return placeholder ?? <JsonViewer label={props.label} value={value} />;
}
