import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sendOnce } from '@/lib/testing/calls';
import { createTestDatabase } from '@/lib/testing/database';
import { lacks } from '@/lib/testing/programs';
import { call, publish, runToEnd } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';

/** Serves under a new self-signed certificate for localhost, and gives the certificate's file. */
async function startTlsServer() {
  const folder = mkdtempSync(join(tmpdir(), 'seawall-tls-'));
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=localhost';
  execFileSync('openssl', request.split(' '), { cwd: folder, stdio: 'ignore' });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ key, cert }, ({ socket }, response) => response.end(socket.servername));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  return { port: server.address().port, certificate: join(folder, 'cert.pem') };
}

test.skipIf(lacks('openssl'))(
  'an HTTPS call succeeds under a trusted certificate for its name, and is otherwise never sent',
  async () => {
    const { port, certificate } = await startTlsServer();
    const url = `https://localhost:${port}/`;
    const unsent = { kind: 'network', effect: 'none', message: expect.stringContaining('TLS check') };
    expect(await sendOnce({ url, method: 'POST' })).toMatchObject(unsent);

    // Node reads its authorities only as it starts.
    const database = await createTestDatabase();
    onTestFinished(() => database.drop());
    const { api, kill } = await startServerProcess({
      env: { ...database.env, NODE_EXTRA_CA_CERTS: certificate },
    });
    onTestFinished(kill);
    const post = async (to) => runToEnd(api, await publish(api, { secure: call(to, { maxAutoRetries: 0 }) }));
    expect((await post(url)).steps.secure.output).toMatchObject({ status: 200, body: 'localhost' });
    expect((await post(`https://127.0.0.1:${port}/`)).error).toMatchObject(unsent);
  },
);
