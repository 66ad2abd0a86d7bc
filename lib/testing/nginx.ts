import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '@/lib/db/package-path';
import { startChild } from './child-process';
import { findProgram } from './programs';

/** The configuration that the manual gives, with only its addresses and files changed. */
function documentedConfig(port: number, upstream: string): string {
  const manual = readFileSync(packagePath('docs/production.md'), 'utf8');
  return /```nginx\n(.*?)```/s
    .exec(manual)![1]!
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace('127.0.0.1:3000', new URL(upstream).host)
    .replaceAll('/etc/ssl/seawall/', '');
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect').then(
    () => (socket.destroy(), true),
    () => false,
  );
}

/** nginx in front of `upstream`, at `https://localhost:PORT` under a new self-signed certificate. */
export async function startTlsProxy(port: number, upstream: string) {
  const folder = mkdtempSync(join(tmpdir(), 'seawall-nginx-'));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost`;
  execFileSync('openssl', `${request} -keyout key.pem -out certificate.pem`.split(' '), {
    cwd: folder,
    stdio: 'ignore',
  });
  // Started by root, nginx gives its temporary folders to an unprivileged user.
  chmodSync(folder, 0o755);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; ${temporary.join(' ')} ${documentedConfig(port, upstream)} }`,
  );
  const logs: string[] = [];
  const nginx = startChild(findProgram('nginx')!, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], {
    logs,
  });
  while (!(await accepts(port))) {
    if (nginx.child.exitCode !== null) throw new Error(logs.join('\n'));
    await sleep(20);
  }
  return {
    certificate: readFileSync(join(folder, 'certificate.pem')),
    async close() {
      await nginx.end();
      rmSync(folder, { recursive: true });
    },
  };
}
