import { setTimeout as sleep } from 'node:timers/promises';
import type { CallRoute } from '@/lib/contracts/call-route';
import { listDeployments } from '@/lib/contracts/deployments';
import { startBatch } from '@/lib/contracts/runs';
import { publishWorkflow } from '@/lib/contracts/workflows';
import { isActive } from '@/lib/core/deploy/plan';
import type { Mock } from './mock/mock';

const WORKFLOW = 'tax_quote';
const RUNS_PER_TICK = 8;
const TICK_MS = 250;

export const BAD_RELEASE_GUIDE = `${WORKFLOW}       Not red yet: its v2 has a bug. Deploy it from Workflows, see it roll back, then Start over.`;

const definition = (billingUrl: string, tax: string) => `name: ${WORKFLOW}
description: >-
  Works out the tax on an invoice. The demo sends it runs while it is being deployed.
  Its v2 rounds the tax, and reads a field that invoices do not have.
inputSchema:
  type: object
  required: [invoiceId]
  properties:
    invoiceId: { type: string, default: inv_1234 }
vertices:
  invoice:
    type: GATEWAY
    config:
      destination: billing.example.com
      method: GET
      url: "${billingUrl}/invoices/{{ input.invoiceId }}"
  tax:
    type: TRANSFORM
    after: [invoice]
    config:
      value: "{{ ${tax} }}"
output:
  tax: "{{ steps.tax }}"
`;

async function sendRunsWhileDeploying(api: CallRoute): Promise<never> {
  for (let invoice = 20_000; ; await sleep(TICK_MS, undefined, { ref: false })) {
    const { items } = await api(listDeployments, { params: { name: WORKFLOW }, query: { limit: 1 } });
    if (!items.some(({ status }) => isActive(status))) continue;
    const runs = Array.from({ length: RUNS_PER_TICK }, () => ({ input: { invoiceId: `inv_${++invoice}` } }));
    await api(startBatch, { body: { workflow: WORKFLOW, runs } });
  }
}

/** Publishes a good version and a bad one. Nothing runs until the visitor deploys, so the outage stands alone. */
export async function stageBadRelease(api: CallRoute, mock: Mock): Promise<void> {
  for (const tax of ['steps.invoice.body.total * 0.21', 'round(steps.invoice.body.amount * 0.21)']) {
    const body = new Blob([definition(mock.urls.billing, tax)], { type: 'application/yaml' });
    await api(publishWorkflow, { body });
  }
  // It ends with the first call that fails, which is when the demo's server has stopped.
  sendRunsWhileDeploying(api).catch(() => {});
}
