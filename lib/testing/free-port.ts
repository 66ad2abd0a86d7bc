import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const HOST = '127.0.0.1';
/** Below the ephemeral range, so that no `listen(0)` and no outgoing connection takes one. */
const PORTS = [20_000, 32_768] as const;

/**
 * For a program that cannot be told to listen on port 0. This process holds the UDP port of the same number until it
 * exits, which keeps every other caller on the machine off it.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(...PORTS);
    const claim = createSocket('udp4').unref();
    try {
      await once(claim.bind(port, HOST), 'listening');
      const probe = createServer().listen(port, HOST);
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      claim.close();
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}
