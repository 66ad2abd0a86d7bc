import { type Logger, pino } from 'pino';
import type { Connection } from '@/lib/db/connect';
import { databaseErrorKind } from '@/lib/db/errors';
import { databaseOn } from '@/lib/db/open-database';
import { Authenticator } from '@/lib/features/access';
import type { Context } from '@/lib/features/context';
import { readConfig } from '@/lib/server/config';
import { endpoints } from '@/lib/server/features';
import { createApi } from '@/lib/server/http/api';
import type { ServerRequest } from '@/lib/features/server-request';
import { openEngine } from '@/lib/server/open-engine';
import type { DatabaseServer } from './database-server';
import type { Dice } from './dice';
import { Process, type Timeline } from './timeline';
import type { Trace } from './trace';

export const ADMIN_TOKEN = 'the-admin-token-of-the-simulation';
const CONFIG = readConfig({ SEAWALL_ADMIN_TOKEN: ADMIN_TOKEN });
const SECRET_KEY = Buffer.alloc(32, 'simulation');

export interface Worker {
  process: Process;
  context: Context;
  serve(request: ServerRequest): Promise<void>;
}

/** The workers, and a supervisor that starts another for each one that dies. */
export class Cluster {
  /** Those that have started and are not stopping. They take requests. */
  readonly workers = new Map<Process, Worker>();
  /** Errors that a lost database does not explain. */
  readonly errors: string[] = [];
  private readonly log: Logger;
  private started = 0;

  constructor(
    private readonly server: DatabaseServer,
    private readonly timeline: Timeline,
    private readonly dice: Dice,
    trace: Trace,
  ) {
    const logMethod = (args: unknown[]) => {
      trace.note(timeline.current.name, `logs ${String(args.at(-1))}`);
      const { err } = args[0] as { err?: unknown };
      if (err) this.noteError(err);
    };
    this.log = pino({ level: 'warn', hooks: { logMethod } }, { write() {} });
  }

  noteError(error: unknown): void {
    if (databaseErrorKind(error) === 'connection') return;
    this.errors.push(
      `${this.timeline.current.name}: ${error instanceof Error ? error.stack : String(error)}`,
    );
  }

  startWorker(afterMs = 0): void {
    const process = new Process(`worker-${++this.started}`);
    const open = async () => {
      const context = await openEngine(databaseOn(this.connect(), this.log), this.log, SECRET_KEY);
      const serve = createApi(endpoints, context, new Authenticator(context, CONFIG, 'http://seawall.test'));
      this.workers.set(process, { process, context, serve });
    };
    const giveUp = (error: unknown) => {
      this.noteError(error);
      this.crash(process);
    };
    this.timeline.after(afterMs, () => void open().catch(giveUp), process);
  }

  crash(process: Process): void {
    if (process.state === 'dead') return;
    this.workers.delete(process);
    this.timeline.kill(process);
    this.startWorker(this.dice.between(100, 2000));
  }

  /** As on SIGTERM. */
  stop({ process, context }: Worker): void {
    this.workers.delete(process);
    this.timeline.after(0, () => void context.engine.stop().then(() => this.crash(process)), process);
  }

  private connect(): Connection {
    const openPool: Connection['openPool'] = ({ postgres, silenceMs }) =>
      this.server.openPool({ max: postgres, query_timeout: silenceMs });
    // The pools end with their process.
    return { patient: this.server.openPool({ max: 1 }), openPool, close: async () => {} };
  }
}
