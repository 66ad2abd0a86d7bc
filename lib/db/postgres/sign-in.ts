import type pg from 'pg';
import pgpass from 'pgpass';
import { defaultSocketFolder, type PostgresSettings, type Server } from './settings';

const UNBOUND = 'channel_binding=require, but the server does not use channel binding';

/** The password for one attempt to connect, and the checks that `channel_binding=require` asks for. */
export class SignIn {
  private canBind = false;
  private isBound = false;

  constructor(
    private readonly settings: PostgresSettings,
    private readonly server: Server,
    private readonly isEncrypted: boolean,
  ) {}

  /** `pg` binds the channel where it can, but has no public way to say whether it did. So this watches the messages. */
  watch(connection: pg.Connection): void {
    connection.once('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      this.canBind = this.isEncrypted && mechanisms.includes('SCRAM-SHA-256-PLUS');
    });
    connection.once('authenticationSASLFinal', () => (this.isBound = this.canBind));
  }

  /** Called only if the server asks for one. */
  readonly password = async (): Promise<string> => {
    const { channel_binding, dbname: database, user } = this.settings;
    if (channel_binding === 'require' && !this.canBind) throw new Error(UNBOUND);
    const { port } = this.server;
    const host = this.server.host === defaultSocketFolder() ? 'localhost' : this.server.host;
    const password =
      this.settings.password ??
      (await new Promise<string | undefined>((resolve) => pgpass({ host, port, database, user }, resolve)));
    if (password === undefined) throw new Error('the server asks for a password, and none was given');
    return password;
  };

  /** A server can also let a client in without asking for anything. */
  checkOutcome(): void {
    if (this.settings.channel_binding === 'require' && !this.isBound) throw new Error(UNBOUND);
  }
}
