import type { z } from 'zod';
import type { Route } from '@/lib/contracts/route';
import { parseJson, stringifyJson } from '@/lib/core/json';
import { Problem, type Issue } from '@/lib/core/problem';
import { reportConnection } from './connection';

export type ApiInput<R extends Route> = (R extends { params: z.ZodType }
  ? { params: z.output<R['params']> }
  : unknown) &
  (R extends { query: z.ZodType } ? { query?: Partial<z.output<R['query']>> } : unknown) &
  (R extends { rawBody: readonly string[] }
    ? { body: Blob | (R extends { body: z.ZodType } ? z.input<R['body']> : never) }
    : R extends { body: z.ZodType }
      ? { body: z.input<R['body']> }
      : unknown) & { signal?: AbortSignal };

export type ApiOutput<R extends Route> = R extends { response: z.ZodType } ? z.output<R['response']> : null;

interface AnyInput {
  params?: Record<string, string | number>;
  query?: object;
  body?: unknown;
  signal?: AbortSignal;
}

/** The status of a `Problem` for a call that got no answer. */
export const NO_ANSWER = 0;

/** Without it, a connection that hangs would leave old data on screen looking live. */
const READ_TIMEOUT_MS = 30_000;

/** `?a=1&b=x,y`, or nothing when no value is set. */
export function searchOf(query: object = {}): string {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
  return search && `?${search}`;
}

export function apiUrl<R extends Route>(route: R, input: ApiInput<R>): string {
  const { params, query } = input as AnyInput;
  const path = route.path.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params?.[name] ?? ''));
  return `/api/v1${path}${searchOf(query)}`;
}

function bodyOf(body: unknown): RequestInit {
  if (body === undefined || body instanceof Blob) return { body };
  return { body: stringifyJson(body), headers: { 'content-type': 'application/json' } };
}

function lostConnection(route: Route): Problem {
  reportConnection({ lost: true });
  const doubt = route.method === 'GET' ? '' : ' The request may or may not have arrived.';
  return new Problem(NO_ANSWER, `Seawall can't be reached.${doubt}`);
}

/** Calls a route, or throws its `Problem`. A `Blob` body is sent as it is, under its own type. */
export async function api<R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> {
  const { body, signal } = input as AnyInput;
  const timeout = route.method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  let response: Response;
  let text: string;
  try {
    response = await fetch(apiUrl(route, input), {
      method: route.method,
      signal: AbortSignal.any([signal, timeout].filter((each) => each !== undefined)),
      ...bodyOf(body),
    });
    text = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : lostConnection(route);
  }

  // Seawall's own refusals are problems, so anything else is a proxy answering in its place.
  if (!response.ok && !response.headers.get('content-type')?.includes('json')) throw lostConnection(route);
  reportConnection({ lost: false });
  if (route.access !== 'public' && (response.ok || response.status === 401)) {
    reportConnection({ expired: !response.ok });
  }

  const answer: unknown = text ? parseJson(text) : null;
  if (response.ok) return answer as ApiOutput<R>;
  const problem = answer as { title?: string; detail?: string; issues?: Issue[] };
  throw new Problem(response.status, problem.detail ?? problem.title ?? response.statusText, problem.issues);
}
