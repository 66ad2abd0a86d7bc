import { expect, test } from 'vitest';
import { isAddressedTo } from './connections';

test.each([
  ['127.0.0.1', '::ffff:127.0.0.1', true],
  ['127.0.0.1', '::1', true],
  ['127.0.0.1', '::ffff:192.0.2.7', false],
  ['::1', '2001:db8::7', false],
  ['192.0.2.7', '::ffff:192.0.2.7', true],
  ['0.0.0.0', '::ffff:192.0.2.7', true],
  ['::', '2001:db8::7', true],
])('with the host %s, a connection to %s is served: %s', (host, local, served) => {
  expect(isAddressedTo(host, local)).toBe(served);
});
