import { proxyActivities } from '@temporalio/workflow';
import type { Value } from '../chain3/workload';

// Local activities are faster, but do not store each step before the next begins.
const { callStep } = proxyActivities<{ callStep(step: number, value: Value): Promise<Value> }>({
  startToCloseTimeout: '30s',
});

export async function chain(input: Value): Promise<Value> {
  return callStep(3, await callStep(2, await callStep(1, input)));
}
