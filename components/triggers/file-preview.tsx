import { Note } from '@/components/ui/note';
import { Table, type Column } from '@/components/ui/table';
import type { FilePreview as Preview } from '@/lib/contracts/triggers';
import { type Json, memberOf, stringifyJson } from '@/lib/core/json';
import { formatCount, plural } from '@/lib/core/words';

type Sample = Preview['sample'][number];

const COLUMNS_SHOWN = 12;
const ISSUES_SHOWN = 5;
/** Stands for the rows between the first and the last. */
const GAP: Sample = { place: '⋮', input: null };

/** As JSON, so that the text "12" and the number 12 look different. */
function Value({ value }: { value: Json | undefined }) {
  if (value === undefined) return <span className="text-muted text-xs">left out</span>;
  return <code className="block max-w-56 truncate text-xs">{stringifyJson(value).slice(0, 200)}</code>;
}

function columnsOf(names: string[]): Column<Sample>[] {
  const fields = names.slice(0, COLUMNS_SHOWN).map((name): Column<Sample> => ({
    header: name,
    cell: (row) => row !== GAP && <Value value={memberOf(row.input, name)} />,
  }));
  return [
    { header: 'In the file', className: 'text-muted text-xs whitespace-nowrap', cell: ({ place }) => place },
    ...(fields.length
      ? fields
      : [{ header: 'Input', cell: (row: Sample) => row !== GAP && <Value value={row.input} /> }]),
  ];
}

const LEFT_OUT_AS = { title: 'above the header', totals: 'totals or a note' };

export function FilePreview({ preview }: { preview: Preview }) {
  const { columns, total, invalid, issues, sample, lastRows, leftOut } = preview;
  const first = sample.length + lastRows.length < total ? sample.slice(0, lastRows.length) : sample;
  const isCut = first.length + lastRows.length < total;
  return (
    <>
      {invalid > 0 && (
        <Note
          role="alert"
          tone="danger"
          title={`${formatCount(invalid)} of ${plural(total, 'row')} must be fixed before any can start`}
        >
          <ul>
            {issues.slice(0, ISSUES_SHOWN).map(({ path, message }, index) => (
              <li key={index}>
                {path}: {message}
              </li>
            ))}
            {issues.length > ISSUES_SHOWN && <li>and more</li>}
          </ul>
        </Note>
      )}
      {leftOut.length > 0 && (
        <Note title="Left out">
          <ul>
            {leftOut.slice(-ISSUES_SHOWN).map(({ place, text, reason }) => (
              <li key={place}>
                {place}, {LEFT_OUT_AS[reason]}: {text}
              </li>
            ))}
            {leftOut.length > ISSUES_SHOWN && <li>and more before these</li>}
          </ul>
        </Note>
      )}
      <div className="flex flex-col gap-1.5">
        <Table
          label="The first and last rows"
          columns={columnsOf(columns)}
          rows={[...first, ...(isCut ? [GAP] : []), ...lastRows]}
          rowKey="place"
        />
        <p className="text-muted text-xs">
          {isCut && `The first ${first.length} and the last ${lastRows.length} of `}
          {plural(total, 'row')}
          {columns.length > COLUMNS_SHOWN && ` and the first ${COLUMNS_SHOWN} columns`}, as the runs will get
          them. Values in quotes are text.
        </p>
      </div>
    </>
  );
}
