import type { z } from 'zod';
import { API_BASE, type Route } from './route';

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

/** `?a=1&b=x,y`, or nothing when no value is set. */
export function searchOf(query: object = {}): string {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
  return search && `?${search}`;
}

export function apiUrl<R extends Route>(route: R, input: ApiInput<R>): string {
  const { params, query } = input as { params?: Record<string, string | number>; query?: object };
  const path = route.path.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params?.[name] ?? ''));
  return `${API_BASE}${path}${searchOf(query)}`;
}
