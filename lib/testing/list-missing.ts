import { lacks, OPTIONAL_PROGRAMS } from './programs';

const missing = (Object.keys(OPTIONAL_PROGRAMS) as (keyof typeof OPTIONAL_PROGRAMS)[]).filter(lacks);
if (missing.length) {
  console.log(`Skipped the tests that need these programs, which are not installed: ${missing.join(', ')}`);
}
