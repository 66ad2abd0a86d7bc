import type { ApiInput } from '@/lib/contracts/api-call';
import { bearer, callRoute } from '@/lib/contracts/call-route';
import { API_BASE, type Route } from '@/lib/contracts/route';
import { parseJson, stringifyJson, type Json } from '@/lib/core/json';

export const TEST_ADMIN_TOKEN = 'an-admin-token-for-tests';

export interface ApiAnswer {
  status: number;
  headers: Headers;
  text: string;
  /** Null unless the answer is JSON. */
  body: Json;
}

type HeaderValues = Record<string, string>;

/**
 * `api(route, {params, query, body})` gives the response or throws its Problem. `api.get(path)`, `api.post(path,
 * body)` and the like give `{status, headers, body, text}` whatever the status. A string, Blob or Buffer is sent as it is.
 */
export function createApiClient(url: string, credentials: HeaderValues = bearer(TEST_ADMIN_TOKEN)) {
  async function request(
    method: string,
    path: string,
    body?: unknown,
    headers?: HeaderValues,
  ): Promise<ApiAnswer> {
    const isReady =
      body === undefined || typeof body === 'string' || body instanceof Blob || body instanceof Uint8Array;
    const response = await fetch(`${url}${API_BASE}${path}`, {
      method,
      redirect: 'manual',
      headers: { ...(!isReady && { 'content-type': 'application/json' }), ...credentials, ...headers },
      body: isReady ? (body as BodyInit | undefined) : stringifyJson(body),
    });
    const text = await response.text();
    const isJson = text && /[/+]json\b/.test(response.headers.get('content-type') ?? '');
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? parseJson(text) : null,
    };
  }

  const call = <R extends Route>(route: R, input = {} as ApiInput<R>) =>
    callRoute({ origin: url, headers: credentials }, route, input);
  const sending = (method: string) => (path: string, body?: unknown, headers?: HeaderValues) =>
    request(method, path, body, headers);
  return Object.assign(call, {
    request,
    get: (path: string, headers?: HeaderValues) => request('GET', path, undefined, headers),
    post: sending('POST'),
    put: sending('PUT'),
    patch: sending('PATCH'),
    delete: sending('DELETE'),
  });
}

export type ApiClient = ReturnType<typeof createApiClient>;
