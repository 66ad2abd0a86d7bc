import { expect, test } from 'vitest';
import { atOnce } from '../stepwise';
import { credentialsIn, credentialsInParts } from './credentials';
import { type Found, Mask } from './mask';

test('masking in steps finds and hides the same as masking at once', () => {
  const padding = 'x'.repeat(20_000);
  const data = {
    users: Array.from({ length: 1000 }, (_, n) => ({ n, access_token: `token-number-${n}`, tags: ['a'] })),
    headers: { padding, authorization: 'Bearer a-bearer-value' },
    password: 'at-the-top-level',
    'a-bearer-value': [[`${padding}&client_secret=inside-a-text`]],
    plain: [padding, { padding }],
  };
  const credentials = credentialsIn(data);
  expect(credentials).toHaveLength(1003);
  expect([...credentialsInParts(data)].flat()).toEqual(credentials);

  const mask = new Mask(credentials);
  const [foundAtOnce, foundInSteps]: Found[] = [new Map(), new Map()];
  const masked = atOnce(mask.jsonStepwise(data, foundInSteps)) as typeof data;
  expect(masked).toEqual(mask.json(data, foundAtOnce));
  expect(foundInSteps).toEqual(foundAtOnce);
  expect(masked.plain).toBe(data.plain);
  expect([...mask.jsonStepwise(data)].length).toBeGreaterThan(1000);
});
