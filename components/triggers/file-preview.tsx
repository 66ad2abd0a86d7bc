import { Note } from '@/components/ui/note';
import { Table, type Column } from '@/components/ui/table';
import type { FilePreview as Preview } from '@/lib/contracts/triggers';
import { isJsonObject, stringifyJson, type Json } from '@/lib/core/json';
import { formatCount, plural } from '@/lib/core/words';

type Sample = Preview['sample'][number];

const COLUMNS_SHOWN = 12;
const ISSUES_SHOWN = 5;

/** As JSON, so that the text "12" and the number 12 look different. */
function Value({ value }: { value: Json | undefined }) {
  if (value === undefined) return <span className="text-muted text-xs">left out</span>;
  return <code className="block max-w-56 truncate text-xs">{stringifyJson(value).slice(0, 200)}</code>;
}

function columnsOf(names: string[]): Column<Sample>[] {
  const fields = names.slice(0, COLUMNS_SHOWN).map((name): Column<Sample> => ({
    header: name,
    cell: ({ input }) => (
      <Value value={isJsonObject(input) && Object.hasOwn(input, name) ? input[name] : undefined} />
    ),
  }));
  return [
    { header: 'In the file', className: 'text-muted text-xs whitespace-nowrap', cell: ({ place }) => place },
    ...(fields.length ? fields : [{ header: 'Input', cell: ({ input }: Sample) => <Value value={input} /> }]),
  ];
}

export function FilePreview({ preview: { columns, total, invalid, issues, sample } }: { preview: Preview }) {
  return (
    <>
      {invalid > 0 && (
        <div role="alert">
          <Note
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
        </div>
      )}
      <div className="flex flex-col gap-1.5">
        <Table
          label="The first rows"
          columns={columnsOf(columns)}
          rows={sample}
          rowKey={({ place }) => place}
        />
        <p className="text-muted text-xs">
          {sample.length < total && `The first ${sample.length} of `}
          {plural(total, 'row')}
          {columns.length > COLUMNS_SHOWN && ` and the first ${COLUMNS_SHOWN} columns`}, as the runs will get
          them. Values in quotes are text.
        </p>
      </div>
    </>
  );
}
