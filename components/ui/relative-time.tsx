import { formatExactTime, formatRelative } from '@/lib/client/format';
import { useNow } from '@/lib/client/use-now';

export function RelativeTime({ at }: { at: string }) {
  const text = useNow((now) => formatRelative(at, now));
  return (
    <time dateTime={at} title={formatExactTime(at)} className="whitespace-nowrap tabular-nums">
      {text}
    </time>
  );
}
