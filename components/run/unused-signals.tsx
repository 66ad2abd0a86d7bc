import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import type { Run } from '@/lib/contracts/runs';
import { stringifyJson } from '@/lib/core/json';
import { formatBytes, shorten } from '@/lib/core/words';

const SHOWN = 5;

/** Shown above the steps, because a Retry uses an unread signal without asking. */
export function UnusedSignals({ run }: { run: Run }) {
  const unused = run.signals.filter(({ status }) => status !== 'used');
  const more = unused.length - SHOWN;
  if (unused.length === 0 || (run.status !== 'RUNNING' && run.status !== 'FAILED')) return null;
  return (
    <section aria-label="Unused signals" className="flex flex-col gap-2">
      {unused.slice(0, SHOWN).map(({ name, status, payload, payloadOmitted, actor, at }, index) => (
        <Note
          key={index}
          tone={status === 'late' ? 'warning' : 'accent'}
          title={`The signal ${name} ${status === 'late' ? 'came after its timeout, and will not be used' : 'waits unread'}`}
        >
          {payloadOmitted ? (
            `A payload of ${formatBytes(payloadOmitted.bytes)}`
          ) : (
            <code className="font-mono text-xs">{shorten(stringifyJson(payload), 200)}</code>
          )}{' '}
          <span className="text-muted">
            from {actor}, <RelativeTime at={at} />.{' '}
            {status === 'unread' && 'It is used when the run reaches its WAIT.'}
          </span>
        </Note>
      ))}
      {more > 0 && (
        <p className="text-muted">
          History has {run.earlierSignals && 'at least '}
          {more} more.
        </p>
      )}
    </section>
  );
}
