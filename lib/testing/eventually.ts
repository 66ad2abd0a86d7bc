import { expect } from 'vitest';
import { until } from './runs';

type Matchers = Record<string, (...expected: unknown[]) => unknown>;

/** `await eventually(read).toBe(4)` is `expect.poll` on the test clock. It fails with the last mismatch. */
export function eventually(read: () => unknown): Matchers {
  async function match(matcher: string, expected: unknown[]): Promise<void> {
    let failure: unknown;
    const matches = async () => {
      try {
        (expect(await read()) as unknown as Matchers)[matcher]!(...expected);
        return true;
      } catch (error) {
        failure = error;
        return false;
      }
    };
    await until(matches).catch(() => Promise.reject(failure));
  }
  return new Proxy(
    {},
    {
      get:
        (_, matcher: string) =>
        (...expected: unknown[]) =>
          match(matcher, expected),
    },
  );
}
