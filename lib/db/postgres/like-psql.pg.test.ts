import { execFile, execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { freePort } from '@/lib/testing/free-port';
import { startPostgres, type ThrowawayPostgres } from '@/lib/testing/postgres';
import { findProgram, lacks } from '@/lib/testing/programs';
import { connect, inLongTransaction } from '../connect';
import { openDatabase } from '../open-database';

const HOW = `select case when inet_server_port() is null then 'socket' when ssl then 'tls' else 'plain' end as how
  from pg_stat_ssl where pid = pg_backend_pid()`;

const ACCESS_RULES = `
  local     all all                     trust
  host      all postgres   127.0.0.1/32 trust
  hostssl   all only_tls   127.0.0.1/32 trust
  hostnossl all only_plain 127.0.0.1/32 trust
  hostssl   all certified  127.0.0.1/32 cert
  host      all scram      127.0.0.1/32 scram-sha-256
  host      all cleartext  127.0.0.1/32 password`;

const ROLES = `create role only_tls login; create role only_plain login; create role certified login;
  create role scram login password 'p@ss'; create role cleartext login password 'p@ss'`;

/** An authority, a server's and a client's certificate from it, and an authority that signed neither. */
function makeCertificates(folder: string) {
  const openssl = (args: string) =>
    execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'ignore' });
  const make = (file: string, name: string, more = '') =>
    openssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout ${file}.key -out ${file}.crt -subj /CN=${name}${more}`,
    );
  const signed = ' -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca', 'authority');
  make('other', 'other');
  make('server', '127.0.0.1', `${signed} -addext subjectAltName=DNS:db.test`);
  make('client', 'certified', signed);
  openssl('pkey -in client.key -aes256 -passout pass:open -out locked.key');
  writeFileSync(join(folder, 'index'), '');
  writeFileSync(join(folder, 'ca.cnf'), '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n');
  openssl('ca -config ca.cnf -cert ca.crt -keyfile ca.key -revoke server.crt');
  openssl('ca -config ca.cnf -cert ca.crt -keyfile ca.key -gencrl -crldays 1 -out revoked.crl');
}

describe.skipIf(lacks('openssl'))('beside psql', () => {
  let folder: string;
  let postgres: ThrowawayPostgres;
  let placeholders: Record<string, string | number>;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'seawall-tls-'));
    makeCertificates(folder);
    const files = ['ca.crt', 'server.crt', 'server.key'].map((name) => [
      name,
      readFileSync(join(folder, name)),
    ]);
    postgres = await startPostgres({
      settings: { ssl: 'on', ssl_ca_file: 'ca.crt', unix_socket_directories: '.' },
      files: { ...Object.fromEntries(files), 'pg_hba.conf': ACCESS_RULES },
    });
    await inLongTransaction({ databaseUrl: postgres.url, dataDir: '' }, (sql) => sql.query(ROLES));

    writeFileSync(join(folder, 'pgpass'), `db.test:${postgres.port}:*:scram:p@ss\n`, { mode: 0o600 });
    mkdirSync(join(folder, 'home/.postgresql'), { recursive: true });
    const inHome = { 'ca.crt': 'root.crt', 'client.crt': 'postgresql.crt', 'client.key': 'postgresql.key' };
    for (const [from, to] of Object.entries(inHome))
      cpSync(join(folder, from), join(folder, 'home/.postgresql', to));
    placeholders = {
      TLS: `127.0.0.1:${postgres.port}`,
      PLAIN: new URL(process.env.SEAWALL_TEST_POSTGRES!).host,
      DOWN: `127.0.0.1:${await freePort()}`,
      PORT: postgres.port,
      SOCKETS: encodeURIComponent(postgres.folder),
      FILES: folder,
    };
  });
  afterEach(() => void vi.unstubAllEnvs());
  afterAll(() => postgres.remove().then(() => rmSync(folder, { recursive: true })));

  const fill = (text: string) => text.replace(/\$([A-Z]+)/g, (_, name) => String(placeholders[name]));

  /** Gives the URL, and sets the variables for Seawall and for psql alike. */
  function prepare(target: string, variables: Record<string, string> = {}): string {
    for (const name of Object.keys(process.env)) if (name.startsWith('PG')) vi.stubEnv(name, undefined);
    const all = { HOME: '$FILES', PGUSER: 'postgres', PGDATABASE: 'postgres', ...variables };
    for (const [name, value] of Object.entries(all)) vi.stubEnv(name, fill(value));
    return `postgres://${fill(target)}`;
  }

  async function bySeawall(databaseUrl: string): Promise<string> {
    const { patient, close } = await connect({ databaseUrl, dataDir: '', wait: false });
    return (await patient.query(HOW).finally(close)).rows[0].how;
  }

  const byPsql = (url: string) =>
    promisify(execFile)(findProgram('psql')!, ['-XAtw', '-c', HOW, url]).then(
      ({ stdout }) => stdout.trim(),
      () => 'refused',
    );

  const CA = 'sslrootcert=$FILES/ca.crt';
  const OTHER_CA = 'sslrootcert=$FILES/other.crt';
  const CLIENT = 'sslcert=$FILES/client.crt&sslkey=$FILES';
  const NAMED = 'db.test:$PORT?hostaddr=127.0.0.1';

  // A pattern is the reason that Seawall gives where both are refused.
  test.for<[target: string, outcome: string | RegExp, variables?: Record<string, string>]>([
    ['$TLS', 'tls'],
    ['$PLAIN', 'plain'],
    ['$TLS?sslmode=disable', 'plain'],
    ['only_tls@$TLS?sslmode=disable', /no pg_hba.conf entry/],
    ['$TLS?sslmode=allow', 'plain'],
    ['only_tls@$TLS?sslmode=allow', 'tls'],
    ['$TLS?sslmode=prefer', 'tls'],
    ['$PLAIN?sslmode=prefer', 'plain'],
    ['only_plain@$TLS?sslmode=prefer', 'plain'],
    [`$TLS?sslmode=prefer&${OTHER_CA}`, 'plain'],
    ['$PLAIN/absent', /DATABASE_URL: [^;]*"absent" does not exist$/],
    ['$TLS?sslmode=require', 'tls'],
    ['$TLS?ssl=true', 'tls'],
    ['$PLAIN?sslmode=require', /does not support SSL/],
    [`$TLS?sslmode=require&${OTHER_CA}`, /certificate/],
    ['$TLS?sslmode=verify-ca', /needs the authority in sslrootcert/],
    [`localhost:$PORT?hostaddr=127.0.0.1&sslmode=verify-ca&${CA}`, 'tls'],
    [`$TLS?sslmode=verify-ca&${OTHER_CA}`, /certificate/],
    [`$TLS?sslmode=verify-ca&${CA}&sslcrl=$FILES/revoked.crl`, /revoked/],
    [`${NAMED}&sslmode=verify-full&${CA}`, 'tls'],
    [`$TLS?sslmode=verify-full&${CA}`, 'tls'],
    [`localhost:$PORT?hostaddr=127.0.0.1&sslmode=verify-full&${CA}`, /does not match/],
    [`${NAMED}&sslmode=verify-full`, /certificate/],
    [`${NAMED}&sslmode=verify-full&sslrootcert=$FILES/absent`, /cannot read sslrootcert/],

    [`certified@$TLS?${CLIENT}/client.key`, 'tls'],
    [`certified@$TLS?${CLIENT}/locked.key&sslpassword=open`, 'tls'],
    [`certified@$TLS?${CLIENT}/locked.key&sslpassword=wrong`, /cannot use sslcert, sslkey/],
    ['certified@$TLS', /requires a valid client certificate/],
    ['certified@$TLS?sslmode=verify-full', 'tls', { HOME: '$FILES/home' }],

    ['scram:p%40ss@$TLS', 'tls'],
    ['scram:wrong@$TLS', /password authentication failed/],
    ['scram@$TLS', /asks for a password/],
    ['scram@$TLS', 'tls', { PGPASSWORD: 'p@ss' }],
    [`scram@${NAMED}`, 'tls', { PGPASSFILE: '$FILES/pgpass' }],
    ['scram:p%40ss@$TLS?channel_binding=require', 'tls'],
    ['scram:p%40ss@$TLS?channel_binding=require&sslmode=disable', /channel binding/],
    ['cleartext:p%40ss@$TLS?channel_binding=require', /channel binding/],
    ['$TLS?channel_binding=require', /channel binding/],

    ['$SOCKETS:$PORT?sslmode=verify-full', 'socket'],
    ['?host=$SOCKETS&port=$PORT', 'socket'],
    ['', 'plain', { PGHOST: '127.0.0.1', PGPORT: '$PORT', PGSSLMODE: 'disable' }],
    ['$TLS', /certificate/, { PGSSLMODE: 'verify-ca', PGSSLROOTCERT: '$FILES/other.crt' }],

    ['$PLAIN,$TLS', 'plain'],
    ['$DOWN,$SOCKETS%2Fabsent,$TLS,$PLAIN', 'tls'],
    ['$DOWN,$DOWN', /ECONNREFUSED/],
    ['only_tls@$PLAIN,$TLS', /"only_tls" does not exist/],
  ])('%s gives %s (%j)', async ([target, outcome, variables]) => {
    const url = prepare(target, variables);
    expect(await byPsql(url)).toBe(typeof outcome === 'string' ? outcome : 'refused');
    if (typeof outcome === 'string') expect(await bySeawall(url)).toBe(outcome);
    else await expect(bySeawall(url)).rejects.toThrow(outcome);
  });

  test('every kind of connection is made in the same way', async () => {
    const db = await openDatabase({ databaseUrl: prepare('$DOWN,$TLS'), dataDir: '' });
    const answers = await Promise.all([
      ...[db, db.engine, db.commits, db.reports].map((sql) => sql.query(HOW)),
      db.transaction((sql) => sql.query(HOW)),
    ]).finally(db.close);
    expect(answers.flat()).toEqual(Array(5).fill({ how: 'tls' }));
  });
});
