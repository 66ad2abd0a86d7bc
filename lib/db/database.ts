import type { Models } from './prisma';

/** A pool or a transaction. In a transaction, `query` and `prisma` use the same connection. */
export interface Sql {
  /** `timestamptz` comes back as a Date, `bigint` and `numeric` as numbers. */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  prisma: Models;
  /** The database runs one statement at a time, so split long work, or the engine waits for all of it. */
  isSerial?: boolean;
}

/**
 * Nothing here relies on session state, so it works behind transaction pooling. The embedded database runs
 * one transaction at a time: inside `transaction`, use only the `Sql` that it hands over.
 */
export interface Database extends Sql {
  kind: 'postgres' | 'embedded';
  /** The engine's own connections, which a busy console cannot use up. */
  engine: Sql;
  /** One more connection, so that commits never wait for the engine's other statements. */
  commits: Sql;
  /** For lists and reports: a pool of its own, and on PostgreSQL a time limit on each statement. */
  reports: Sql;
  /** The database rolls it back if this process freezes, so that its locks are released. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** Call it before accepting new work. Throws while the embedded database's disk is nearly full. */
  requireSpace(): void;
  close(): Promise<void>;
}

export interface DatabaseLog {
  warn(detail: object, message: string): void;
}
