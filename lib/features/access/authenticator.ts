import { clock } from '@/lib/core/clock';
import type { Context } from '@/lib/features/context';
import type { ServerRequest } from '@/lib/features/server-request';
import type { Caller } from './caller';
import type { AccessConfig } from './config';
import { hashToken } from './one-way';
import type { Sessions } from './sessions';
import { findToken, tokenActor } from './tokens';

/** How long another server can go on honouring a revoked token, an ended session or an old role. */
const TRUST_MS = 1000;

const ADMIN_TOKEN: Caller = {
  id: 'admin token',
  name: 'admin token',
  actor: 'admin token',
  email: null,
  role: 'admin',
  scopes: null,
};

/** Says who a request is from. Answers are cached, so each credential costs at most one query a second. */
export class Authenticator {
  private readonly adminHash: string | undefined;
  private readonly known = new Map<string, Promise<Caller | undefined>>();
  private knownSince = 0;
  private loaded?: Promise<Sessions>;

  constructor(
    private readonly context: Context,
    readonly config: AccessConfig,
    /** Where browsers reach the console. */
    readonly url: string,
  ) {
    this.adminHash = config.adminToken && hashToken(config.adminToken);
  }

  identify(request: ServerRequest): Caller | undefined | Promise<Caller | undefined> {
    const { authorization, cookie } = request.headers;
    // Any other scheme belongs to a proxy in front, and the session still counts.
    const token = authorization && /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (token) {
      const hash = hashToken(token);
      return hash === this.adminHash ? ADMIN_TOKEN : this.remember(hash, () => this.identifyToken(hash));
    }
    if (!cookie) return undefined;
    return this.remember(`cookie ${hashToken(cookie)}`, async () =>
      (await this.sessions()).identify(request),
    );
  }

  /** Empties the cache. Call this after taking access away, so that this server applies the change at once. */
  forget(): void {
    this.known.clear();
  }

  /** Loaded on first use, which keeps the auth library out of start-up. */
  sessions(): Promise<Sessions> {
    return (this.loaded ??= import('./sessions').then(
      ({ Sessions }) => new Sessions(this.context, this.config, this.url),
    ));
  }

  private remember(key: string, lookUp: () => Promise<Caller | undefined>) {
    const now = clock.monotonic();
    if (now - this.knownSince > TRUST_MS) {
      this.forget();
      this.knownSince = now;
    }
    let caller = this.known.get(key);
    if (!caller) this.known.set(key, (caller = lookUp()));
    return caller;
  }

  private async identifyToken(hash: string): Promise<Caller | undefined> {
    const token = await findToken(this.context, hash);
    return (
      token && { ...token, id: `token ${hash}`, tokenHash: hash, actor: tokenActor(token.name), email: null }
    );
  }
}
