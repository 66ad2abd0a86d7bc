import { type AnyInput, type ApiInput, type ApiOutput, apiUrl, bodyOf } from '@/lib/contracts/api-call';
import type { Route } from '@/lib/contracts/route';
import { parseJson } from '@/lib/core/json';

/** Calls the demo's own server. The story has no use for a refusal but to stop. */
export function createClient(origin: string, token: string) {
  return async <R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> => {
    const { body, headers } = bodyOf((input as AnyInput).body);
    const response = await fetch(origin + apiUrl(route, input), {
      method: route.method,
      headers: { ...headers, authorization: `Bearer ${token}` },
      body,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route.method} ${route.path} answered ${response.status}: ${text}`);
    return parseJson(text || 'null') as ApiOutput<R>;
  };
}

export type Client = ReturnType<typeof createClient>;
