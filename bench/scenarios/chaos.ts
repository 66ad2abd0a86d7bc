import { playChaos } from '@/lib/testing/chaos';
import type { Scenario } from '../support/scenario';

export const chaos: Scenario = {
  name: 'chaos',
  summary: '50,000 runs on 3 workers under 100 faults; CHAOS_SEED picks their order',
  long: true,
  async run({ size, report }) {
    const seed = Number(process.env.CHAOS_SEED ?? 1);
    const runs = Math.ceil(50_000 * size);
    const result = await playChaos({ seed, runs, faults: Math.ceil(100 * size) });
    for (const [fault, value] of Object.entries(result.struck)) report({ what: `Faults: ${fault}`, value });
    report({ what: 'Runs acknowledged', value: result.acknowledged, atLeast: runs });
    report({ what: 'Succeeded', value: result.succeeded });
    report({ what: 'Red, as "may have gone through"', value: result.redAsUnknown });
    report({ what: 'Lost', value: result.lost, atMost: 0 });
    report({ what: 'Stuck, or red for another reason', value: result.stuck, atMost: 0 });
    report({ what: 'Charges received twice', value: result.chargedTwice, atMost: 0 });
    report({ what: 'Succeeded with no charge received', value: result.succeededUncharged, atMost: 0 });
    report({ what: 'Keyed writes received under two keys', value: result.noticesUnderTwoKeys, atMost: 0 });
    report({ what: 'Leases lost by a worker that then went on', value: result.lostLeases });
    report({ what: "Stale workers' writes accepted", value: result.staleWrites, atMost: 0 });
    report({ what: 'Slowest takeover', value: result.slowestTakeoverSeconds, unit: 's', atMost: 15 });
    report({ what: 'The deployment', value: result.deployment });
  },
};
