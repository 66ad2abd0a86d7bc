'use client';
import { useQuery } from '@tanstack/react-query';
import { Braces, RotateCw } from 'lucide-react';
import { useParams } from 'next/navigation';
import { parseAsInteger, useQueryState } from 'nuqs';
import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { optionsOf, Select } from '@/components/ui/field';
import { JsonField, useJsonDraft } from '@/components/ui/json-field';
import { Note } from '@/components/ui/note';
import { Page } from '@/components/ui/page';
import { Loaded } from '@/components/ui/states';
import { workflowHref } from '@/components/workflows/links';
import { api } from '@/lib/client/api';
import { useApi } from '@/lib/client/hooks';
import { runDrill, type DrillRequest } from '@/lib/contracts/drills';
import { listVersions } from '@/lib/contracts/workflows';
import { isJsonObject, parseJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { DrillReportView } from './drill-report';

const NO_DATA = '{\n  "outputs": {}\n}';

function DataDialog(props: { text: string; onUse: (text: string) => void; onClose: () => void }) {
  const [text, setText] = useState(props.text);
  const draft = useJsonDraft(text);
  return (
    <FormDialog
      wide
      title="Data for the drill"
      description="What you leave out comes from the latest successful run, or is made up."
      onClose={props.onClose}
      onSubmit={() => props.onUse(text)}
      action="Run the drill"
      disabledReason={!isJsonObject(draft.value) && 'This must be a JSON object'}
    >
      <JsonField
        label="Input and outputs"
        draft={draft}
        onChange={setText}
        hint='For example {"input": {"id": 7}, "outputs": {"charge": {"status": 402}}}'
      />
    </FormDialog>
  );
}

export function DrillPage() {
  const params = useParams<{ name: string }>();
  const [version, setVersion] = useQueryState('version', parseAsInteger);
  const [data, setData] = useState(NO_DATA);
  const [editing, setEditing] = useState(false);
  const versions = useApi(listVersions, { params, query: {} }).data?.items.map((item) => item.version) ?? [];
  const drill = useQuery({
    queryKey: ['drill', params.name, version, data],
    queryFn: ({ signal }) => {
      const body = { ...(parseJson(data) as DrillRequest), version: version ?? undefined };
      return api(runDrill, { params, body, signal });
    },
    staleTime: 'static',
    gcTime: 0,
    retry: false,
  });
  const shownVersion = version ?? drill.data?.version;
  const isDataRefused = data !== NO_DATA && drill.error instanceof Problem && drill.error.status === 400;

  return (
    <Page
      title="Failure drill"
      parent={{ href: workflowHref(params.name), label: params.name }}
      actions={
        <>
          {shownVersion && (
            <Select
              aria-label="Version"
              value={shownVersion}
              onChange={({ target }) => void setVersion(Number(target.value))}
            >
              {optionsOf([...new Set([...versions, shownVersion])], (number) => `Version ${number}`)}
            </Select>
          )}
          <Button icon={Braces} needs="operator" onClick={() => setEditing(true)}>
            Edit data
          </Button>
          <Button
            icon={RotateCw}
            needs="operator"
            busy={drill.isFetching}
            onClick={() => void drill.refetch()}
          >
            Run again
          </Button>
        </>
      }
    >
      {isDataRefused ? (
        <Note role="alert" tone="danger" title="The drill cannot use your data">
          {drill.error?.message}
        </Note>
      ) : (
        <Loaded query={drill}>
          {(report) => <DrillReportView report={report} ownData={data !== NO_DATA} />}
        </Loaded>
      )}
      {editing && (
        <DataDialog
          text={data}
          onClose={() => setEditing(false)}
          onUse={(text) => {
            setData(text);
            setEditing(false);
          }}
        />
      )}
    </Page>
  );
}
