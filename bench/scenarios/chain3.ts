import { PEER_CASES, playCase, SEAWALL_CASES } from '../chain3/cases';
import { installPeers, peerPath } from '../chain3/install-peers';
import { compiledPath } from '../chain3/programs';
import type { Chain3Result } from '../chain3/workload';
import { startProcess } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { NODE_FLAG } from '../support/seawall';

type CaseName = keyof typeof SEAWALL_CASES | keyof typeof PEER_CASES;

const alone = Object.entries(SEAWALL_CASES).map(([name, each]): Scenario => ({
  name: `chain3:${name}`,
  summary: `Three chained HTTP steps on ${each.engine}; ${each.submitted}`,
  async run({ size, report }) {
    const { runsPerSecond, p50Ms, p99Ms } = await playCase(each, size);
    report({ what: 'Throughput', value: runsPerSecond, unit: 'runs/s' });
    report({ what: 'One run at a time, p50', value: p50Ms, unit: 'ms' });
    report({ what: 'One run at a time, p99', value: p99Ms, unit: 'ms' });
  },
}));

/** In a network namespace that has only loopback, because Restate's check for updates cannot be turned off. */
async function playIsolated(name: string, size: number): Promise<Chain3Result> {
  const node = name.startsWith('restate') ? peerPath('.tools/bin/node') : process.execPath;
  // The peers' workflows run in this process, so they get the same flag as Seawall.
  const command = [node, NODE_FLAG, compiledPath('chain3/play-case'), name, String(size)];
  const env = { ...process.env, NODE_ENV: 'production' as const, DO_NOT_TRACK: '1' };
  const child = startProcess(
    'unshare',
    ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command],
    { env },
  );
  return JSON.parse(await child.ready(/^{"runsPerSecond"/)) as Chain3Result;
}

const besideRestate: Scenario = {
  name: 'restate',
  summary: "chain3 at one request for each run, beside Restate's workflow. Needs the same as `peers`",
  long: true,
  async run({ size, report }) {
    installPeers();
    const ours = await playIsolated('single', size);
    const theirs = await playIsolated('restateWorkflow', size);
    for (const [engine, { runsPerSecond, p50Ms }] of Object.entries({ Seawall: ours, Restate: theirs })) {
      report({ what: `${engine}, throughput`, value: runsPerSecond, unit: 'runs/s' });
      report({ what: `${engine}, one run at a time, p50`, value: p50Ms, unit: 'ms' });
    }
    const value = ours.runsPerSecond / theirs.runsPerSecond;
    report({ what: 'Throughput against Restate', value, unit: 'x', atLeast: 2 });
  },
};

const sideBySide: Scenario = {
  name: 'peers',
  summary: 'chain3 beside Restate, DBOS and Temporal. Needs Linux, root, iproute2 and micromamba',
  long: true,
  async run({ size, report }) {
    installPeers();
    const results = {} as Record<CaseName, Chain3Result>;
    console.log(
      '\n| Engine | Runs were submitted as | runs/s | p50 ms | p99 ms |\n| --- | --- | --: | --: | --: |',
    );
    for (const [name, { engine, submitted }] of Object.entries({ ...SEAWALL_CASES, ...PEER_CASES })) {
      const { runsPerSecond, p50Ms, p99Ms } = (results[name as CaseName] = await playIsolated(name, size));
      const rate = Math.round(runsPerSecond).toLocaleString('en');
      console.log(`| ${engine} | ${submitted} | ${rate} | ${p50Ms.toFixed(1)} | ${p99Ms.toFixed(1)} |`);
    }
    console.log();

    const peers = Object.keys(PEER_CASES).map((name) => results[name as CaseName]);
    const fastest = Math.max(...peers.map(({ runsPerSecond }) => runsPerSecond));
    for (const [name, atLeast] of [
      ['batch', 2.5],
      ['single', 1.5],
      ['embedded', 1.5],
    ] as const) {
      report({
        what: `chain3:${name} against the fastest peer`,
        value: results[name].runsPerSecond / fastest,
        unit: 'x',
        atLeast,
      });
    }
    for (const figure of ['p50Ms', 'p99Ms'] as const) {
      const value = results.single[figure] / Math.min(...peers.map((peer) => peer[figure]));
      report({
        what: `One run at a time, ${figure.slice(0, 3)} against the best peer's`,
        value,
        unit: 'x',
        atMost: 0.7,
      });
    }
  },
};

export const chain3Scenarios = [...alone, besideRestate, sideBySide];
