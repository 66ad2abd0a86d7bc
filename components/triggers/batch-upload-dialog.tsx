'use client';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { toast } from 'sonner';
import { FormDialog } from '@/components/ui/dialog';
import { Choice, Field, Input, Select } from '@/components/ui/field';
import { ErrorNote, Note } from '@/components/ui/note';
import { LoadingState } from '@/components/ui/states';
import { useApiMutation } from '@/lib/client/hooks';
import { monitorHref } from '@/lib/client/run-filter';
import { previewFile, startFile, type FileQuery } from '@/lib/contracts/triggers';
import { formatCount, plural } from '@/lib/core/words';
import { FilePreview } from './file-preview';

interface Upload extends Pick<FileQuery, 'format' | 'keyColumn' | 'repeat'> {
  /** A copy, so that what starts is what was previewed even if the file is saved again. */
  bytes: Blob;
}

export function BatchUploadDialog({ workflow, onClose }: { workflow: string; onClose: () => void }) {
  const router = useRouter();
  const [upload, setUpload] = useState<Upload>();
  const [columns, setColumns] = useState<string[]>([]);
  const preview = useApiMutation(previewFile, { inlineError: true });
  const start = useApiMutation(startFile, {
    inlineError: true,
    onSuccess({ started }) {
      toast.success(`Started ${plural(started, 'run')}`);
      router.push(monitorHref({ workflow: [workflow] }));
    },
  });
  const requestFor = ({ bytes, ...query }: Upload) => ({ query: { workflow, ...query }, body: bytes });

  function change(next: Upload) {
    setUpload(next);
    start.reset();
    preview.mutate(requestFor(next), { onSuccess: (answer) => setColumns(answer.columns) });
  }

  async function choose(input: HTMLInputElement) {
    const file = input.files?.[0];
    setUpload(undefined);
    setColumns([]);
    preview.reset();
    start.reset();
    if (!file) return;
    const format = /\.(jsonl|ndjson)$/i.test(file.name) ? 'jsonl' : undefined;
    change({ bytes: new Blob([await file.arrayBuffer()]), format });
  }

  const { total = 0, known = 0, invalid = 0 } = preview.data ?? {};
  const fresh = total - known;
  const blocked =
    (!preview.data && 'Choose a file that can be read') ||
    (invalid > 0 && 'Fix the rows and choose the file again') ||
    (fresh === 0 && 'Every row has a run already');

  return (
    <FormDialog
      wide
      title="Start runs from a file"
      description={`One run of ${workflow} for each row. Nothing starts until you confirm.`}
      onClose={onClose}
      onSubmit={() => upload && start.mutate(requestFor(upload))}
      action={blocked ? 'Start runs' : `Start ${plural(fresh, 'run')}`}
      needs="operator"
      disabledReason={blocked}
      mutation={start}
    >
      <div className="grid gap-4 md:grid-cols-2">
        <Field label="File" hint="CSV with a header line, JSON or JSON Lines">
          <Input
            type="file"
            accept=".csv,.tsv,.txt,.json,.jsonl,.ndjson"
            className="file:text-accent cursor-pointer file:mr-2.5 file:h-full file:cursor-pointer file:font-medium"
            // A browser reports no change when the same file is chosen again after it was fixed.
            onClick={({ currentTarget }) => {
              currentTarget.value = '';
              void choose(currentTarget);
            }}
            onChange={(event) => void choose(event.currentTarget)}
          />
        </Field>
        {upload && columns.length > 0 && (
          <Field label="Key column" hint="A key starts one run, whichever file it comes in">
            <Select
              value={upload.keyColumn ?? ''}
              onChange={(event) => change({ ...upload, keyColumn: event.target.value, repeat: undefined })}
            >
              <option value="">None</option>
              {columns.map((column) => (
                <option key={column} value={column}>
                  {column}
                </option>
              ))}
            </Select>
          </Field>
        )}
      </div>
      {preview.isPending && <LoadingState rows={4} />}
      {preview.data && <FilePreview preview={preview.data} />}
      {known > 0 && (
        <Note tone="warning">
          {upload?.keyColumn
            ? `${formatCount(known)} of these keys already ${known === 1 ? 'has' : 'have'} a run, and will not start again.`
            : 'These rows were started before, and will not start again.'}
        </Note>
      )}
      {upload && !upload.keyColumn && (known > 0 || upload.repeat) && (
        <Choice
          label="Start them again"
          hint="The new runs repeat every write of the earlier ones"
          checked={Boolean(upload.repeat)}
          onChange={(event) =>
            change({ ...upload, repeat: event.target.checked ? String(Date.now()) : undefined })
          }
        />
      )}
      <ErrorNote error={preview.error} />
    </FormDialog>
  );
}
