import { userInfo } from 'node:os';
import { expect, test } from 'vitest';
import { defaultSocketFolder, readPostgresSettings } from './settings';

const serversOf = (url: string, env = {}) =>
  readPostgresSettings(url, env).servers.map(({ host, port }) => `${host} ${port}`);

test.each([
  ['postgres://a,b:6432,[::1]:7000/db', ['a 5432', 'b 6432', '::1 7000']],
  ['postgresql://me@/db?host=a,b&port=6432', ['a 6432', 'b 6432']],
  ['postgres://a:1/db?host=b', ['b 1']],
  ['postgres://%2Frun%2Fpg/db', ['/run/pg 5432']],
  ['postgres:///db?hostaddr=192.0.2.1', ['192.0.2.1 5432']],
  ['postgres://:6432,a/db', [`${defaultSocketFolder()} 6432`, 'a 5432']],
])('%s names %j', (url, servers) => expect(serversOf(url)).toEqual(servers));

test.each([
  ['p%40ss%2F%25', 'p@ss/%'],
  ['a+b:c?d#e,f@g', 'a+b:c?d#e,f@g'],
])('the password %s is %s', (written, password) => {
  expect(readPostgresSettings(`postgres://me:${written}@a/db`, {})).toMatchObject({
    user: 'me',
    password,
    servers: [{ host: 'a' }],
  });
});

test('the variables fill in what the URL leaves out, and no more', () => {
  const env = { PGHOST: 'a,b', PGPORT: '1,2', PGUSER: 'env', PGSSLMODE: 'require', PGDATABASE: '' };
  expect(serversOf('postgres://', env)).toEqual(['a 1', 'b 2']);
  expect(readPostgresSettings('postgres://', env)).toMatchObject({ dbname: 'env', sslmode: 'require' });
  expect(readPostgresSettings('postgres://me@c:3?sslmode=allow', env)).toMatchObject({
    servers: [{ host: 'c', port: 3 }],
    user: 'me',
    sslmode: 'allow',
  });
  expect(readPostgresSettings('postgres://a', {})).toMatchObject({
    user: userInfo().username,
    sslmode: 'prefer',
  });
});

test('the public authorities are trusted only with a check of the name', () => {
  expect(readPostgresSettings('postgres://a?sslrootcert=system', {}).sslmode).toBe('verify-full');
});

test.each([
  ['a/db?sslmod=require', 'sslmod is not a connection parameter'],
  ['a/db?sslmode=no-verify', 'sslmode must be one of disable, allow'],
  ['a/db?sslmode', 'name=value'],
  ['a/db?sslrootcert=system&sslmode=require', 'needs sslmode=verify-full'],
  ['a/db?sslnegotiation=direct', 'needs sslmode=require'],
  ['a/db?target_session_attrs=standby', 'Seawall has to write'],
  ['a/db?gssencmode=require', 'gssencmode must be'],
  ['a/db?requirepeer=postgres', 'requirepeer is not supported'],
  ['a,b,c/db?port=1,2', 'one port, or one for each host'],
  ['a,b/db?hostaddr=192.0.2.1', 'one hostaddr for each host'],
  ['a:65536/db', 'port must be a number'],
  ['[::1/db', 'a host must look like'],
  ['a/100%', '%25'],
])('%s is refused, and the password is not shown', (rest, fault) => {
  const read = () => readPostgresSettings(`postgres://me:hunter2@${rest}`, {});
  expect(read).toThrow(fault);
  expect(read).toThrow(/^DATABASE_URL: (?!.*hunter)/);
});

test('a bare slash in a password is explained, and a bad variable is named', () => {
  expect(() => readPostgresSettings('postgres://me:hunter/2@a/db', {})).toThrow(/^(?!.*hunter).*%2F/);
  expect(() => readPostgresSettings('postgres://a', { PGSSLMODE: 'on' })).toThrow(/^PGSSLMODE must be/);
});
