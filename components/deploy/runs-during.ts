import type { Deployment } from '@/lib/contracts/deployments';
import type { RunFilter } from '@/lib/core/run-filter';

/** A version's runs that started during a deployment. The end matters, since the version may be deployed again. */
export const runsDuring = ({ workflow, createdAt, endedAt }: Deployment, version: number): RunFilter => ({
  workflow: [workflow],
  version,
  from: createdAt,
  to: endedAt ?? undefined,
});
