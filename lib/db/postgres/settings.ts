import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { userInfo } from 'node:os';
import { z } from 'zod';
import { Problem } from '@/lib/core/problem';
import { parseShape } from '@/lib/core/validation/validate';
import { badUrl, splitUrl } from './split-url';

const text = z.string().optional();
const oneOf = <const Values extends string[]>(...values: Values) =>
  z.enum(values, `must be one of ${values.join(', ')}`);
const wholeNumber = z
  .string()
  .regex(/^\d{1,6}$/, 'must be a whole number')
  .transform(Number);
const listOf = (isValid: (item: string) => boolean, fault: string) =>
  z
    .string()
    .transform((list) => list.split(',').map((item) => item.trim()))
    .refine((items) => items.every((item) => !item || isValid(item)), fault)
    .default([]);
const tlsVersion = oneOf('TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3').optional();
/** Ignoring one of these would reach another server, or check less, than was asked for. */
const unsupported = z.never('is not supported by Seawall').optional();

/** libpq's keywords: https://www.postgresql.org/docs/current/libpq-connect.html#LIBPQ-PARAMKEYWORDS */
const keywords = z.object({
  host: listOf((host) => !host.startsWith('@'), 'must not be a socket in the abstract namespace'),
  hostaddr: listOf((address) => isIP(address) > 0, 'must be an IP address'),
  port: listOf(
    (port) => /^\d+$/.test(port) && +port > 0 && +port < 65_536,
    'must be a number from 1 to 65535. Write a / in a password as %2F',
  ),
  dbname: text,
  user: text,
  password: text,
  options: text,
  application_name: text,
  fallback_application_name: z.string().default('seawall'),
  connect_timeout: wholeNumber.default(10),
  keepalives: oneOf('0', '1').default('1'),
  keepalives_idle: wholeNumber.default(5),
  // Seawall writes, even for a backup, so each of these means `read-write`.
  target_session_attrs: z
    .enum(['any', 'read-write', 'primary'], 'must be read-write, primary or any, since Seawall has to write')
    .optional(),
  sslmode: oneOf('disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full').optional(),
  sslnegotiation: oneOf('postgres', 'direct').default('postgres'),
  sslrootcert: text,
  sslcrl: text,
  sslcert: text,
  sslkey: text,
  sslpassword: text,
  sslsni: oneOf('0', '1').default('1'),
  ssl_min_protocol_version: tlsVersion,
  ssl_max_protocol_version: tlsVersion,
  channel_binding: oneOf('disable', 'prefer', 'require').default('prefer'),

  // These have no effect. Node cannot set the first three, and Seawall has its own limits on a silent connection.
  keepalives_interval: wholeNumber.optional(),
  keepalives_count: wholeNumber.optional(),
  tcp_user_timeout: wholeNumber.optional(),
  gssencmode: oneOf('disable', 'prefer').optional(),
  sslcompression: oneOf('0', '1').optional(),
  client_encoding: z
    .string()
    .regex(/^(utf-?8|auto)$/i, 'must be UTF8')
    .optional(),

  passfile: z.never('is not supported by Seawall: set PGPASSFILE').optional(),
  service: unsupported,
  sslcrldir: unsupported,
  requirepeer: unsupported,
  require_auth: unsupported,
});
type Keywords = z.output<typeof keywords>;

/** Each fills in for a keyword that the URL leaves out. */
const VARIABLES: Record<string, string> = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  sslcrl: 'PGSSLCRL',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslsni: 'PGSSLSNI',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  channel_binding: 'PGCHANNELBINDING',
  gssencmode: 'PGGSSENCMODE',
  service: 'PGSERVICE',
  sslcrldir: 'PGSSLCRLDIR',
  requirepeer: 'PGREQUIREPEER',
  require_auth: 'PGREQUIREAUTH',
} satisfies Partial<Record<keyof Keywords, string>>;

export interface Server {
  /** A name, an IP address, or the folder of a Unix socket. */
  host: string;
  /** Where `host` is, if that need not be looked up. */
  address?: string;
  port: number;
}

export type SslMode = NonNullable<Keywords['sslmode']>;

export interface PostgresSettings extends Omit<Keywords, 'host' | 'hostaddr' | 'port'> {
  servers: Server[];
  user: string;
  dbname: string;
  sslmode: SslMode;
}

type Environment = Record<string, string | undefined>;

/** libpq has it compiled in: Linux distributions choose the first, and PostgreSQL itself the second. */
export const defaultSocketFolder = () => (existsSync('/var/run/postgresql') ? '/var/run/postgresql' : '/tmp');

function readKeywords(url: string, env: Environment): Keywords {
  const inUrl = splitUrl(url);
  const unknown = Object.keys(inUrl).find((name) => !Object.hasOwn(keywords.shape, name));
  if (unknown !== undefined) throw badUrl(`${unknown} is not a connection parameter that Seawall knows`);
  const inEnv = Object.entries(VARIABLES).map(([name, variable]) => [name, env[variable] || undefined]);
  const { data, error } = parseShape(keywords, { ...Object.fromEntries(inEnv), ...inUrl });
  if (data) return data;
  const faults = error.issues.map(({ path, message }) => {
    const name = String(path[0]);
    return `${name in inUrl ? `DATABASE_URL: ${name}` : VARIABLES[name]} ${message}`;
  });
  throw new Problem(400, faults.join('; '));
}

function listServers(hosts: string[], addresses: string[], ports: string[]): Server[] {
  const length = Math.max(hosts.length, addresses.length, 1);
  if (hosts.length > 0 && addresses.length > 0 && hosts.length !== addresses.length) {
    throw badUrl('give one hostaddr for each host');
  }
  if (ports.length > 1 && ports.length !== length) throw badUrl('give one port, or one for each host');
  return Array.from({ length }, (_, index) => ({
    host: hosts[index] || addresses[index] || defaultSocketFolder(),
    address: addresses[index] || undefined,
    port: Number(ports[ports.length > 1 ? index : 0] || 5432),
  }));
}

function chooseSslMode({ sslmode, sslrootcert, sslnegotiation }: Keywords): SslMode {
  const mode = sslmode ?? (sslrootcert === 'system' ? 'verify-full' : 'prefer');
  // Anyone can get a certificate from a public authority, so only the name in it proves anything.
  if (sslrootcert === 'system' && mode !== 'verify-full') {
    throw badUrl('sslrootcert=system needs sslmode=verify-full');
  }
  if (sslnegotiation === 'direct' && ['disable', 'allow', 'prefer'].includes(mode)) {
    throw badUrl('sslnegotiation=direct needs sslmode=require, verify-ca or verify-full');
  }
  return mode;
}

/** Reads a connection URL and the `PG*` variables as psql does. Throws a Problem that names what is wrong. */
export function readPostgresSettings(url: string, env: Environment): PostgresSettings {
  const given = readKeywords(url, env);
  const { host, hostaddr, port, user = userInfo().username, dbname = user, ...rest } = given;
  return { ...rest, servers: listServers(host, hostaddr, port), user, dbname, sslmode: chooseSslMode(given) };
}
