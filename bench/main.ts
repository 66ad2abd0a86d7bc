import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { compilePrograms } from './chain3/compile';
import { SCENARIOS } from './scenarios';
import { cleanUp } from './support/clean-up';
import { DATABASES, type Figure } from './support/scenario';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    size: { type: 'string', default: '1' },
    database: { type: 'string' },
    seed: { type: 'string' },
    list: { type: 'boolean' },
  },
});
const database = DATABASES.find((kind) => kind === values.database);

const isNamed = (name: string, wanted: string) => name === wanted || name.startsWith(`${wanted}:`);
const unknown = positionals.filter((wanted) => !SCENARIOS.some(({ name }) => isNamed(name, wanted)));
const seed = values.seed === undefined ? undefined : Number(values.seed);
const areOptionsValid =
  Number(values.size) > 0 && database === values.database && Number.isInteger(seed ?? 0);
if (values.list || unknown.length > 0 || !areOptionsValid) {
  if (unknown.length > 0) console.error(`No scenario is named ${unknown.join(', ')}\n`);
  console.log(
    'npm run bench -- [SCENARIO or GROUP]... [--size FACTOR] [--database postgres|embedded] [--seed N]\n',
  );
  for (const { name, summary, long } of SCENARIOS) {
    console.log(`${name.padEnd(24)} ${summary}${long ? ' (only when named)' : ''}`);
  }
  process.exit(values.list ? 0 : 2);
}

const number = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
});
let misses = 0;

function report({ what, value, unit = '', atMost, atLeast }: Figure): void {
  const met = Number(value) <= (atMost ?? Infinity) && Number(value) >= (atLeast ?? -Infinity);
  const bounds = Object.entries({ 'at least': atLeast, 'at most': atMost }).filter(
    ([, bound]) => bound !== undefined,
  );
  const target = bounds.map(([words, bound]) => `${words} ${number.format(bound ?? 0)}`).join(', ');
  if (target && !met) misses++;
  const shown = `${typeof value === 'number' ? number.format(value) : value} ${unit}`;
  console.log(
    `  ${what.padEnd(64)} ${shown.padEnd(18)} ${target && `${met ? 'met' : 'MISSED'}: ${target}`}`.trimEnd(),
  );
}

compilePrograms();
console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, size ${values.size}`);
for (const scenario of SCENARIOS) {
  const chosen =
    positionals.length > 0 ? positionals.some((name) => isNamed(scenario.name, name)) : !scenario.long;
  if (!chosen) continue;
  console.log(`\n${scenario.name}: ${scenario.summary}`);
  try {
    await scenario.run({ size: Number(values.size), report, database, seed });
  } catch (error) {
    misses++;
    console.error(error);
  } finally {
    await cleanUp();
  }
}
process.exit(misses > 0 ? 1 : 0);
