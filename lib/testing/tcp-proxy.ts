import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Stands between a client and a loopback port, so that a test can cut their connections. */
export async function startTcpProxy(targetPort: number) {
  const sockets = new Set<Socket>();
  let doomedRequest: ((chunk: Buffer) => boolean) | undefined;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      from.pipe(to);
    }
    client.on('data', (chunk: Buffer) => {
      if (!doomedRequest?.(chunk)) return;
      doomedRequest = undefined;
      upstream
        .unpipe(client)
        .on('data', () => client.destroy())
        .resume();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: (server.address() as AddressInfo).port,
    cut,
    /** The next request that matches gets through, and its connection is cut instead of the answer. */
    loseAnswerTo: (matches: (chunk: Buffer) => boolean) => void (doomedRequest = matches),
    close: () => (server.close(), cut()),
  };
}
