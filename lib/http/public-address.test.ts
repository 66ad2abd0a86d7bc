import { expect, test } from 'vitest';
import { isPublicAddress } from './public-address';

test.each([
  ...['0.0.0.0', '10.1.2.3', '100.64.0.1', '127.8.8.8', '169.254.1.1', '172.31.255.255', '192.168.0.1'],
  ...['224.0.0.1', '255.255.255.255', '::', '::1', 'fd00::1', 'fe80::1', 'ff02::1', '::ffff:10.0.0.1'],
  ...['64:ff9b::a00:1', '2002:a00:1::', '2001::1', 'example.com'],
])('%s is not public', (address) => expect(isPublicAddress(address)).toBe(false));

test.each(['11.0.0.1', '172.32.0.1', '100.128.0.1', '2600::1'])('%s is public', (address) =>
  expect(isPublicAddress(address)).toBe(true),
);
