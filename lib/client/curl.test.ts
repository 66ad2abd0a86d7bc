import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import fc from 'fast-check';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { asCurl } from './curl';

const bash = async (script) => (await promisify(execFile)('bash', ['-c', script])).stdout;
const destination = forThisFile(startDestination);

test('curl sends what Seawall sent, whatever the text', async () => {
  const body = `@notes.txt 'a' "b" $(echo c) \`echo d\` \\n !! é\n\u001b[201~\r\u009b`;
  const request = {
    method: 'POST',
    url: `${destination.url}/charges?ids[1-2]={a,b}&note=it's`,
    headers: { 'x-note': `it's $HOME`, 'x-empty': '' },
    body,
    keyHeader: 'Idempotency-Key',
  };
  const command = asCurl(request, 'key-1');
  expect(command).not.toMatch(/(?!\n)\p{Cc}/u);
  await bash(`${command} --silent --noproxy '*'`);
  expect(destination.arrivals).toMatchObject([
    {
      method: 'POST',
      url: `/charges?ids[1-2]={a,b}&note=it's`,
      headers: { 'x-note': `it's $HOME`, 'x-empty': '' },
      key: 'key-1',
      body,
    },
  ]);
});

test('the shell reads any body as one word with the same text', async () => {
  const unit = fc.constantFrom(...`'"\\$!\`; \n\t\r\u001ba1xé😀`);
  const bodies = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 200 });
  const commands = bodies.map((body) => asCurl({ method: 'PUT', url: 'u', headers: {}, body }));
  const printed = await bash(['curl() { printf "%s:%s\\0" "$#" "$7"; }', ...commands].join('\n'));
  expect(printed.split('\0').slice(0, -1)).toEqual(bodies.map((body) => `7:${body}`));
});
