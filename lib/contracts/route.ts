import { z } from 'zod';
import type { Json } from '@/lib/core/json';

export const ROLES = ['viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** One call under `/api/v1`. The server, the console, the CLI and OpenAPI all read these. */
export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With `:name` parameters. */
  path: string;
  summary: string;
  /** The least role that may call it. */
  access: Role | 'public';
  params?: z.ZodType;
  query?: z.ZodType;
  /** A JSON body. */
  body?: z.ZodType;
  /** Media types of a body that the handler reads as bytes. */
  rawBody?: readonly string[];
  maxBodyBytes?: number;
  /** Of the usual answer; 200 unless given. */
  status?: number;
  response?: z.ZodType;
}

export const route = <const Shape extends Route>(shape: Shape): Shape => shape;

/** Whatever `parseJson` gave; not walked a second time. */
export const json = z.custom<Json>((value) => value !== undefined, 'is required');
export const timestamp = z.iso.datetime();
export const byId = z.object({ id: z.string() });

export const pageQuery = {
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional(),
};

export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), nextCursor: z.string().nullable() });
