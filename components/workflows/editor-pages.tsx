'use client';
import dynamic from 'next/dynamic';
import { useParams } from 'next/navigation';
import { parseAsInteger, useQueryState } from 'nuqs';
import { useState } from 'react';
import { Page } from '@/components/ui/page';
import { Loaded } from '@/components/ui/states';
import { readableSource } from '@/lib/client/definition-text';
import { useApi } from '@/lib/client/hooks';
import { getVersion, getWorkflow } from '@/lib/contracts/workflows';
import { workflowHref, WORKFLOWS } from './links';

// Its draft is in the browser's storage, so the server cannot render it.
const WorkflowEditor = dynamic(async () => (await import('./workflow-editor')).WorkflowEditor, {
  ssr: false,
});

const STARTER = `name: order_total
inputSchema:
  type: object
  required: [price, quantity]
  properties:
    price: { type: number }
    quantity: { type: integer, default: 1 }
vertices:
  total:
    type: TRANSFORM
    config:
      value: "{{ input.price * input.quantity }}"
  within_limit:
    type: ASSERT
    after: [total]
    config:
      that: steps.total <= 1000
      message: "The total of {{ steps.total }} is over the limit"
  # notify:
  #   type: GATEWAY
  #   after: [within_limit]
  #   config:
  #     method: POST
  #     url: https://api.example.com/orders
  #     body: { total: "{{ steps.total }}" }
output:
  total: "{{ steps.total }}"
`;

export function NewWorkflowPage() {
  return <WorkflowEditor title="New workflow" parent={WORKFLOWS} initial={STARTER} />;
}

export function EditWorkflowPage() {
  const { name } = useParams<{ name: string }>();
  const [asked] = useQueryState('from', parseAsInteger);
  const workflow = useApi(getWorkflow, { params: { name } });
  // Kept once known, so that someone else's publish does not replace the text being edited.
  const [latest, setLatest] = useState<number>();
  if (latest === undefined && workflow.isFetchedAfterMount && workflow.data)
    setLatest(workflow.data.latestVersion);

  const version = asked ?? latest ?? 0;
  const base = useApi(getVersion, { params: { name, version } }, { enabled: version > 0 });
  const parent = { href: workflowHref(name), label: name };
  if (base.data) {
    return (
      <WorkflowEditor
        key={version}
        title={`Edit from v${version}`}
        parent={parent}
        initial={readableSource(base.data)}
        base={{ name, version }}
      />
    );
  }
  return (
    <Page title="Edit" parent={parent}>
      <Loaded query={workflow.error ? workflow : base}>{() => null}</Loaded>
    </Page>
  );
}
