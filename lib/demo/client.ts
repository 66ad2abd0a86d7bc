import { type AnyInput, type ApiInput, apiUrl, bodyOf } from '@/lib/contracts/api-call';
import type { Route } from '@/lib/contracts/route';

/** Makes calls of the API whose answers the story has no use for, and throws if one is refused. */
export function createClient(origin: string, token: string) {
  return async <R extends Route>(route: R, input: ApiInput<R>): Promise<void> => {
    const { body, headers } = bodyOf((input as AnyInput).body);
    const response = await fetch(origin + apiUrl(route, input), {
      method: route.method,
      headers: { ...headers, authorization: `Bearer ${token}` },
      body,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route.method} ${route.path} answered ${response.status}: ${text}`);
  };
}

export type Client = ReturnType<typeof createClient>;
