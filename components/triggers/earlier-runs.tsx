import { Fragment } from 'react';
import { Choice } from '@/components/ui/field';
import { Note } from '@/components/ui/note';
import type { FilePreview, FileQuery } from '@/lib/contracts/triggers';
import { formatCount, plural } from '@/lib/core/words';

type RepeatChoice = Pick<FileQuery, 'keyColumn' | 'repeat' | 'skipRepeats'>;

interface Props {
  preview: FilePreview | undefined;
  choice: RepeatChoice;
  onChange: (choice: RepeatChoice) => void;
}

function knownText({ known, total }: FilePreview): string {
  if (known === total) return 'These rows were started before, and will not start again.';
  const verb = known === 1 ? 'was' : 'were';
  return `${formatCount(known)} of ${plural(total, 'row')} ${verb} started before, and will not start again.`;
}

/** Says which rows of a file have a run already, and asks what to do where a second run may be meant. */
export function EarlierRuns({ preview, choice: { keyColumn, repeat, skipRepeats }, onChange }: Props) {
  const { known = 0, repeats = 0, total = 0, firstRepeats = [] } = preview ?? {};
  const isAsked = repeats > 0 || skipRepeats || repeat || (known > 0 && !keyColumn);
  return (
    <>
      {preview && known > 0 && <Note tone="warning">{knownText(preview)}</Note>}
      {repeats > 0 && (
        <Note
          tone="warning"
          title={`${formatCount(repeats)} of ${plural(total, 'row')} would repeat an earlier run`}
        >
          The same values, or the same key in a column that was used before, have a run already:{' '}
          {firstRepeats.map(({ place, runId }, index) => (
            <Fragment key={place}>
              {index > 0 && ', '}
              <a className="link" href={`/runs/${runId}`} target="_blank" rel="noreferrer">
                {place}
              </a>
            </Fragment>
          ))}
          {repeats > firstRepeats.length && ` and ${formatCount(repeats - firstRepeats.length)} more`}.
        </Note>
      )}
      {isAsked && (
        <div
          role="radiogroup"
          aria-label="Rows that were started before"
          className="grid gap-3 md:grid-cols-2"
        >
          <Choice
            type="radio"
            name="repeats"
            label="Skip them"
            hint="Only new rows start"
            checked={!repeat && (skipRepeats || repeats === 0)}
            onChange={() => onChange({ skipRepeats: true, repeat: undefined })}
          />
          <Choice
            type="radio"
            name="repeats"
            label="Start them again"
            hint="Every write of the earlier runs is repeated"
            checked={Boolean(repeat)}
            onChange={() => onChange({ skipRepeats: undefined, repeat: String(Date.now()) })}
          />
        </div>
      )}
    </>
  );
}
