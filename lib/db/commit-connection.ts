import type pg from 'pg';
import type { RawSql } from './database';
import { databaseErrorKind } from './errors';
import { PreparedStatement } from './prepared-statement';

/**
 * Commits are a few different statements, made one at a time and very often. This keeps one connection of
 * `pool` between them, with the statements prepared. `release` it before the pool is ended.
 */
export class CommitConnection implements RawSql {
  private client: pg.PoolClient | undefined;
  private hasOwnSession = false;
  private readonly statements = new Map<string, PreparedStatement>();
  private isWaiting = false;
  /** One timer, moved on by each statement, costs less than the driver's one for each. */
  private readonly silence: NodeJS.Timeout | undefined;

  constructor(
    private readonly pool: pg.Pool,
    silenceMs?: number,
  ) {
    if (silenceMs) this.silence = setTimeout(() => this.giveUpIfWaiting(), silenceMs).unref();
  }

  async query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    try {
      const client = this.client ?? (await this.connect());
      this.expectAnswer();
      return (await this.statementOf(client, text).run(values)) as Row[];
    } catch (error) {
      if (databaseErrorKind(error) === 'connection') this.release();
      throw error;
    } finally {
      this.isWaiting = false;
      if (this.pool.ending) this.release();
    }
  }

  readonly release = (): void => {
    this.client?.off('error', this.release).release(true);
    this.client = undefined;
    this.statements.clear();
  };

  private async connect(): Promise<pg.PoolClient> {
    this.hasOwnSession = false;
    const client = (this.client = (await this.pool.connect()).on('error', this.release));
    this.expectAnswer();
    // A pooler greets with a process id of its own making, and may pass each transaction to another session.
    const { rows } = await client.query<{ pid: number }>('select pg_backend_pid() as pid');
    this.hasOwnSession = 'processID' in client && client.processID === rows[0]?.pid;
    return client;
  }

  private expectAnswer(): void {
    this.isWaiting = true;
    this.silence?.refresh();
  }

  /** Ending it in good order would wait for the server too. */
  private giveUpIfWaiting(): void {
    if (this.isWaiting) this.client?.connection.stream.destroy();
  }

  private statementOf(client: pg.PoolClient, text: string): PreparedStatement {
    let statement = this.statements.get(text);
    if (!statement) {
      const name = this.hasOwnSession ? `commit_${this.statements.size}` : '';
      this.statements.set(text, (statement = new PreparedStatement(client, text, name)));
    }
    return statement;
  }
}
