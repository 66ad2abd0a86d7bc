import { expect, test } from 'vitest';
import { prepareCall, SEND_IDENTITY } from '@/lib/testing/calls';
import { startDestination } from '@/lib/testing/destination';
import { policyOf } from './call-config';
import { followRedirect } from './redirect';

function follow(method: string, origin: string, location: string) {
  const headers = ['Authorization', 'a', 'X-Custom-Token', 'b', 'accept', '*/*'];
  const request = { origin, path: '/x', method, headers, body: undefined, publicOnly: false };
  return followRedirect(request, { status: 307, location, followed: 0 }, policyOf({ url: origin, method }));
}

test("another origin gets none of the definition's headers", () => {
  expect(follow('GET', 'https://a.test', '//b.test/y?z')).toMatchObject({
    origin: 'https://b.test',
    path: '/y?z',
    headers: ['accept', '*/*'],
    publicOnly: true,
  });
});

test('a private host may move to HTTPS', () => {
  expect(follow('GET', 'http://a.test', 'https://a.test/x')).toMatchObject({ publicOnly: false });
});

test('a PUT follows only within its origin', () => {
  expect(follow('PUT', 'https://a.test', '/y')).toMatchObject({ method: 'PUT', path: '/y' });
  expect(follow('PUT', 'https://a.test', 'https://b.test')).toMatch(/another origin/);
});

test('never out of HTTPS, or out of HTTP altogether', () => {
  expect(follow('GET', 'https://a.test', 'http://a.test')).toBe('it leaves HTTPS');
  expect(follow('GET', 'https://a.test', 'file:///x')).toMatch(/HTTP URL/);
});

test('each redirect is admitted, under the origin that it leads to if that is another', async () => {
  const [first, other] = await Promise.all([startDestination(), startDestination()]);
  first.on('/b', { status: 302, headers: { location: other.url } });
  const url = first.on('/a', { status: 302, headers: { location: '/b' } });
  const admitted = [];
  const admitRedirect = (origin) => (admitted.push(origin), 0);
  await prepareCall({ url, method: 'GET' }).send({ ...SEND_IDENTITY, admitRedirect });
  expect(admitted).toEqual([undefined, other.url]);
  await Promise.all([first.close(), other.close()]);
});
