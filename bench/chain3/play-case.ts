// One case in a process of its own: `play-case.ts NAME SIZE` prints its result as JSON.
import { type Case, PEER_CASES, playCase, SEAWALL_CASES } from './cases';

const [name = '', size] = process.argv.slice(2);
const cases: Record<string, Case> = { ...SEAWALL_CASES, ...PEER_CASES };
const result = await playCase(cases[name] as Case, Number(size));
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(0));
