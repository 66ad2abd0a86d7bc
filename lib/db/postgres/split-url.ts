import { Problem } from '@/lib/core/problem';

// `URL` cannot read these: it refuses several hosts, and a user without a host.
const PARTS =
  /^postgres(?:ql)?:\/\/(?:(?<user>[^:/]*)(?::(?<password>[^/]*))?@)?(?<servers>[^/?]*)(?:\/(?<dbname>[^?]*))?(?:\?(?<query>.*))?$/s;
const SERVER = /^(?:\[(?<ipv6>[^\]]+)\]|(?<host>[^:[\]]*))(?::(?<port>.*))?$/;

/** No refusal quotes the URL, which may hold a password. */
export const badUrl = (fault: string) => new Problem(400, `DATABASE_URL: ${fault}`);

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw badUrl('a % must begin an escape, such as %40 for @. Write % itself as %25');
  }
}

function splitServers(list: string): { host: string; port: string } {
  const servers = list.split(',').map((server) => {
    const parts = SERVER.exec(server)?.groups;
    if (!parts) throw badUrl('a host must look like name, name:5432 or [::1]:5432');
    return { host: parts.ipv6 ?? parts.host, port: parts.port };
  });
  return { host: servers.map(({ host }) => host).join(), port: servers.map(({ port }) => port).join() };
}

function splitParameter(parameter: string): [name: string, value: string] {
  const at = parameter.indexOf('=');
  if (at < 0) throw badUrl('each parameter after the ? must look like name=value');
  const [name, value] = [decode(parameter.slice(0, at)), decode(parameter.slice(at + 1))];
  // libpq takes JDBC's spelling too.
  return name === 'ssl' && value === 'true' ? ['sslmode', 'require'] : [name, value];
}

/** A connection URL as libpq's keywords. A parameter replaces the same part of the URL, and a blank one is left out. */
export function splitUrl(url: string): Record<string, string> {
  const parts = PARTS.exec(url)?.groups;
  if (!parts) throw badUrl('must start with postgres:// or postgresql://');
  const { user, password, servers = '', dbname, query = '' } = parts;
  const keywords = [
    ...Object.entries({ user, password, dbname, ...splitServers(servers) }).map(
      ([name, value = '']) => [name, decode(value)] as const,
    ),
    ...query.split('&').filter(Boolean).map(splitParameter),
  ];
  return Object.fromEntries(keywords.filter(([, value]) => value));
}
