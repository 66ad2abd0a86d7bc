import { writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { FAULTS } from '@/lib/testing/simulation/faults';
import { PLANTED_BUGS, type PlantedBug } from '@/lib/testing/simulation/planted-bugs';
import type { SeedResult } from '@/lib/testing/simulation/play-seed';
import { startSimulator } from '@/lib/testing/simulation/simulator';
import { Tally } from '@/lib/testing/simulation/tally';
import { afterScenario } from '../support/clean-up';
import type { Scenario } from '../support/scenario';

const FAULTS_WANTED = 100_000;
/** A long storm makes little of the calm after it. A planted bug shows sooner than that. */
const STORM_SECONDS = { faults: 120, bugs: 30 };
const MOST_SEEDS_FOR_A_BUG = 20;
const SHOWN_VIOLATIONS = 10;

const onEachCore = (work: () => Promise<void>, most: number) =>
  Promise.all(Array.from({ length: Math.min(availableParallelism(), most) }, work));

function saveTrace({ seed, trace, digest }: SeedResult): void {
  const file = join(tmpdir(), `seawall-seed-${seed}-${digest.slice(0, 8)}.txt`);
  writeFileSync(file, trace.join('\n'));
  console.log(`  The trace is in ${file}`);
}

function showViolations({ seed, violations }: SeedResult): void {
  console.log(`  Seed ${seed} failed. Replay it with: npm run bench -- simulate:faults --seed ${seed}`);
  for (const { check, detail } of violations.slice(0, SHOWN_VIOLATIONS))
    console.log(`    ${check}: ${detail}`);
}

const faults: Scenario = {
  name: 'simulate:faults',
  summary: 'Three workers under 100,000 faults, in virtual time. --seed replays one seed',
  long: true,
  async run({ size, report, seed: onlySeed }) {
    const isReplay = onlySeed !== undefined;
    const wanted = isReplay ? 0 : Math.ceil(FAULTS_WANTED * size);
    const [struck, met, checked] = [new Tally(), new Tally(), new Tally()];
    let [seeds, failedSeeds, cpuSeconds] = [0, 0, 0];

    async function playSeeds(): Promise<void> {
      const simulator = await startSimulator();
      afterScenario(simulator.close);
      do {
        const seed = (onlySeed ?? 1) + seeds++;
        const result = await simulator.play({
          seed,
          stormSeconds: STORM_SECONDS.faults,
          keepsTrace: isReplay,
        });
        struck.addAll(result.struck);
        met.addAll(result.met);
        checked.addAll(result.checked);
        cpuSeconds += result.cpuSeconds;
        if (isReplay) saveTrace(result);
        if (result.violations.length === 0) continue;
        failedSeeds++;
        showViolations(result);
      } while (struck.total < wanted);
    }

    await onEachCore(playSeeds, isReplay ? 1 : Infinity);
    for (const { name } of FAULTS) report({ what: `Fault: ${name}`, value: struck.counts[name] ?? 0 });
    for (const [what, value] of Object.entries(met.counts).sort()) report({ what, value });
    for (const [name, value] of Object.entries(checked.counts)) report({ what: `Check: ${name}`, value });
    report({ what: 'Faults that struck', value: struck.total, atLeast: wanted || undefined });
    report({ what: 'CPU for each fault', value: (cpuSeconds * 1000) / struck.total, unit: 'ms' });
    report({ what: 'Seeds', value: seeds });
    report({ what: 'Seeds that failed a check', value: failedSeeds, atMost: 0 });
  },
};

/** Gives the first seed in which the bug's own check fails. */
async function hunt(bug: PlantedBug, onlySeed?: number): Promise<number | undefined> {
  const simulator = await startSimulator({ bug, isBrief: true });
  try {
    for (let seed = onlySeed ?? 1; seed <= (onlySeed ?? MOST_SEEDS_FOR_A_BUG); seed++) {
      const { violations } = await simulator.play({ seed, stormSeconds: STORM_SECONDS.bugs });
      if (violations.some(({ check }) => check === bug.caughtBy.name)) return seed;
    }
    return undefined;
  } finally {
    await simulator.close();
  }
}

const bugs: Scenario = {
  name: 'simulate:bugs',
  summary: 'The same with one bug planted in the source at a time, which a check must catch',
  long: true,
  async run({ report, seed: onlySeed }) {
    const left = PLANTED_BUGS.values();
    let caught = 0;
    await onEachCore(async () => {
      for (const bug of left) {
        const seed = await hunt(bug, onlySeed);
        if (seed !== undefined) caught++;
        report({ what: bug.name, value: seed === undefined ? 'not caught' : `caught by seed ${seed}` });
      }
    }, PLANTED_BUGS.length);
    report({ what: 'Planted bugs caught', value: caught, atLeast: PLANTED_BUGS.length });
  },
};

export const simulateScenarios = [faults, bugs];
