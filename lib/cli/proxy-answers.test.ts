import { expect, test } from 'vitest';
import { getMe } from '@/lib/contracts/access';
import { callRoute, NoAnswer } from '@/lib/contracts/call-route';
import { API_BASE } from '@/lib/contracts/route';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';

const proxy = forThisFile(startDestination);

test("a proxy's 413 is a refusal that names its cause, and its 502 leaves the request in doubt", async () => {
  const page = (status) => ({ status, headers: { 'content-type': 'text/html' }, body: '<h1>nginx</h1>' });
  proxy.on(API_BASE + getMe.path, page(413), page(502));
  const call = () => callRoute({ origin: proxy.url }, getMe, {});
  await expect(call()).rejects.toMatchObject({ status: 413, message: expect.stringContaining('too large') });
  await expect(call()).rejects.toBeInstanceOf(NoAnswer);
});
