/**
 * Runs Prisma's queries on connections that pool.ts manages, so that they share a transaction with plain SQL.
 *
 * Prisma wants to own its connections, and each client has a query compiler of its own. So the process has one
 * client, which has no connections. Each operation runs in an interactive transaction of that client, because
 * that is how Prisma sends a group of statements to one place. The transaction is only a route: it sends no
 * `begin` or `commit`, and its first statement names the connection that the others go to.
 */
import { PrismaPg } from '@prisma/adapter-pg';
import type { SqlDriverAdapter, SqlQuery, SqlQueryable, Transaction } from '@prisma/driver-adapter-utils';
import pg from 'pg';
import type { CHECKED_COLUMNS } from './checked-columns';
import { Prisma, PrismaClient } from './generated/client';

type Checked = typeof CHECKED_COLUMNS;
type Delegates = Pick<PrismaClient, Uncapitalize<Prisma.ModelName>>;
type RowIn<Delegate> = Prisma.Result<Delegate, object, 'findFirstOrThrow'>;
type Operations = Record<string, (args: unknown) => Promise<unknown>>;
type ValueOf<List> = List extends readonly (infer Value)[] ? Value : never;
type NullIfOptional<Row, Field> = Row[Field & keyof Row] & null;

/** A result extension that exists only as a type: it narrows each checked column from `string` to its values. */
interface CheckedValues extends Record<'model' | 'query' | 'client', Record<never, never>> {
  result: {
    [Model in keyof Checked]: {
      [Field in keyof Checked[Model]]: () => {
        compute(): ValueOf<Checked[Model][Field]> | NullIfOptional<RowIn<Delegates[Model]>, Field>;
      };
    };
  };
}

/** Prisma's models. Transactions and raw SQL go through `Database` instead of its `$` methods. */
export type Models = Pick<PrismaClient<never, undefined, CheckedValues>, keyof Delegates>;

/** A whole row, as Prisma reads it. */
export type Row<Model extends keyof Models> = RowIn<Models[Model]>;

export type SendQuery = (query: pg.QueryConfig) => Promise<pg.QueryResult>;

/** Lends a connection to one operation. A write may take several statements, so it needs a transaction. */
export type LendConnection = <Result>(
  access: 'read' | 'write',
  operation: (send: SendQuery) => Promise<Result>,
) => Promise<Result>;

const MODELS = new Set(
  Object.keys(Prisma.ModelName).map((name) => name.replace(/^./, (first) => first.toLowerCase())),
);
const READS = /^(find|count|aggregate|groupBy)/;
const ADAPTER = { provider: 'postgres', adapterName: 'seawall' } as const;
/** Prisma puts a schema before each table. We take it out again, so that `search_path` decides, as in our SQL. */
const SCHEMA = 'search_path';
/** The longest that a timer can wait. The limits that apply are those of the lent connection. */
const NO_LIMIT_MS = 2 ** 31 - 1;

/** The connections that are lent now, by the name that an operation sends as its first statement. */
const lentConnections = new Map<string, SqlQueryable>();
let loans = 0;

function openRoute(): Transaction {
  let connection: SqlQueryable | undefined;
  const unqualified = (query: SqlQuery) => ({ ...query, sql: query.sql.replaceAll(`"${SCHEMA}".`, '') });
  return {
    ...ADAPTER,
    options: { usePhantomQuery: true },
    queryRaw: (query) => connection?.queryRaw(unqualified(query)) ?? refuse(),
    async executeRaw(query) {
      if (connection) return connection.executeRaw(unqualified(query));
      connection = lentConnections.get(query.sql);
      return 0;
    },
    async commit() {},
    async rollback() {},
  };
}

const refuse = () => Promise.reject(new Error('Prisma has no connection outside an operation'));

const router: SqlDriverAdapter = {
  ...ADAPTER,
  queryRaw: refuse,
  executeRaw: refuse,
  executeScript: refuse,
  startTransaction: async () => openRoute(),
  getConnectionInfo: () => ({ schemaName: SCHEMA, supportsRelationJoins: true }),
  async dispose() {},
};

const client = new PrismaClient({
  adapter: { ...ADAPTER, connect: async () => router },
  transactionOptions: { maxWait: NO_LIMIT_MS, timeout: NO_LIMIT_MS },
  errorFormat: 'minimal',
});

/** Throws the driver's own error when a statement fails, so that callers see the same errors as from SQL. */
async function runOn(send: SendQuery, operation: (route: Delegates) => Promise<unknown>) {
  const name = `connection ${++loans}`;
  let driverError: unknown;
  const query: SendQuery = (config) =>
    send(config).catch((error: Error) => Promise.reject((driverError = error)));
  // Prisma's adapter for `pg` converts values both ways. It takes only a pool, so this one stands for `send`.
  lentConnections.set(name, await new PrismaPg(Object.assign(new pg.Pool(), { query })).connect());
  try {
    return await client.$transaction(async (route) => {
      await route.$executeRawUnsafe(name);
      return operation(route);
    });
  } catch (error) {
    if (!(error instanceof Prisma.PrismaClientValidationError)) throw driverError ?? error;
    // The last line names the fault. The lines before it quote the arguments, which may be secret.
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`Invalid Prisma query: ${error.message.split('\n').at(-1)}`);
  } finally {
    lentConnections.delete(name);
  }
}

/** Unlike Prisma's own, these operations start when they are called, and return plain promises. */
export function prismaOn(lend: LendConnection): Models {
  const start = (model: string, operation: string, args: unknown) =>
    lend(READS.test(operation) ? 'read' : 'write', (send) =>
      runOn(send, (route) => (Reflect.get(route, model) as Operations)[operation]!(args)),
    );
  const operationsOf = (model: string) =>
    new Proxy({}, { get: (_, operation: string) => (args: unknown) => start(model, operation, args) });
  return new Proxy({} as Models, {
    get: (_, name: string) => (MODELS.has(name) ? operationsOf(name) : undefined),
  });
}
