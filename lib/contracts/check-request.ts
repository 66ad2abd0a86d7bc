import { validate } from '@/lib/core/validation/validate';
import type { ApiInput } from './api-call';
import type { Route } from './route';

/** Throws the Problem that the server would answer with. It also catches NaN, which JSON would send as `null`. */
export function checkRequest<R extends Route>(route: R, input: ApiInput<R>): void {
  const { params, body } = input as { params?: unknown; body?: unknown };
  if (route.params) validate(route.params, params);
  if (route.body && !(body instanceof Blob)) validate(route.body, body);
}
