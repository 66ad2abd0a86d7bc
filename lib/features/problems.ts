import { STATUS_CODES, type OutgoingHttpHeaders } from 'node:http';
import { stringifyJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { databaseErrorKind, type DatabaseErrorKind } from '@/lib/db/errors';
import { Reply } from './reply';

/** RFC 9457. With `about:blank` as the type, the title is the status's phrase. */
export function problemReply({ status, message, issues }: Problem, headers?: OutgoingHttpHeaders): Reply {
  const problem = { type: 'about:blank', title: STATUS_CODES[status], status, detail: message };
  return new Reply(
    status,
    {
      'content-type': 'application/problem+json',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...((status === 429 || status === 503) && { 'retry-after': '1' }),
      ...headers,
    },
    stringifyJson(issues.length > 0 ? { ...problem, issues } : problem),
  );
}

const DATABASE_PROBLEMS: Partial<Record<DatabaseErrorKind, [status: number, detail: string]>> = {
  connection: [
    503,
    'The database is not answering. A change that was under way may or may not have been made',
  ],
  retry: [503, 'The database was busy and nothing was changed. Try again'],
  timeout: [503, 'The database took too long over this. Narrow it, or try again'],
  disk_full: [507, "The database's disk is full, so nothing new is accepted. Free some space and try again"],
};

/** What the caller may know of an error. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  const kind = databaseErrorKind(error);
  const known = kind && DATABASE_PROBLEMS[kind];
  if (known) return new Problem(...known);
  if (error instanceof Error && error.cause) return asProblem(error.cause);
  return new Problem(500, "An unexpected error. The server's log has the cause");
}
