import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from '@/lib/testing/free-port';
import { findProgram } from '@/lib/testing/programs';
import { until } from '@/lib/testing/runs';
import { startProcess } from '../support/processes';
import { scratchFolder } from '../support/seawall';

/** A proxy to `upstream` whose `limit_req` guards /charge, and answers a bare 503 beyond the limit. */
export async function startNginx(upstream: string, perSecond: number, burst: number) {
  const program = findProgram('nginx');
  if (!program) throw new Error('This scenario needs nginx: apt-get install nginx');
  const [folder, port] = await Promise.all([scratchFolder(), freePort()]);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (use) => `${use}_temp_path ${use};`,
  );
  await writeFile(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; error_log stderr crit;
     events { worker_connections 8192; }
     http {
       ${temporary.join(' ')}
       access_log off; log_format mark '.';
       limit_req_zone $server_port zone=all:1m rate=${perSecond}r/s;
       upstream mock { server ${new URL(upstream).host}; keepalive 64; keepalive_timeout 2s; }
       proxy_http_version 1.1; proxy_set_header Connection '';
       server {
         listen 127.0.0.1:${port} backlog=4096;
         location / { proxy_pass http://mock; }
         location /charge { limit_req zone=all burst=${burst} nodelay; access_log charges.log mark; proxy_pass http://mock; }
       }
     }`,
  );
  startProcess(program, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetch(url).catch(() => undefined));
  return {
    url,
    countCharges: async () => (await readFile(join(folder, 'charges.log'))).length / '.\n'.length,
  };
}
