/**
 * - `connection`: the database is out of reach. A write in flight may or may not have committed.
 * - `retry`: rolled back by a deadlock, a serialisation failure or a lock timeout.
 * - `disk_full`: rolled back for want of space.
 * - `data`: the values were refused, and will be again.
 * - `timeout`: cancelled at its time limit.
 */
export type DatabaseErrorKind = 'connection' | 'retry' | 'disk_full' | 'data' | 'timeout';

const KIND_BY_CODE: [RegExp, DatabaseErrorKind][] = [
  [/^(53100|ENOSPC|EDQUOT)$/, 'disk_full'],
  [/^(40001|40P01|55P03)$/, 'retry'],
  [/^57014$/, 'timeout'],
  [/^(22|23|54)\w{3}$/, 'data'],
  // 25006 is a primary that has become a standby.
  [/^(08\w{3}|57P0[1235]|53300|25P03|25006)$/, 'connection'],
  [/^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)\w+|ENOTFOUND|EAI_AGAIN)$/, 'connection'],
];

// `pg` gives its own failures no code.
const LOST_CONNECTION =
  /Connection terminated|timeout exceeded when trying to connect|Query read timeout|is not queryable|embedded database could not start/;

/** Undefined for any other error, which is a bug. */
export function databaseErrorKind(error: unknown): DatabaseErrorKind | undefined {
  if (!(error instanceof Error)) return undefined;
  const { code, message } = error as NodeJS.ErrnoException;
  const kind = KIND_BY_CODE.find(([pattern]) => pattern.test(String(code)))?.[1];
  return kind ?? (LOST_CONNECTION.test(message) ? 'connection' : undefined);
}

/** PostgreSQL itself answered with this error, as against the network, the driver or a file. */
export function isPostgresAnswer(error: Error): boolean {
  return 'severity' in error && 'routine' in error;
}
