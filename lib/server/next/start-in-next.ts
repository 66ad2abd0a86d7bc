import { lookup } from 'node:dns/promises';
import { Problem } from '@/lib/core/problem';
import { type Config, readConfig } from '../config';
import { type Handlers, Listener, refuseAll, type Render, STARTING } from '../http/listener';
import { drainOnSignal } from '../signals';
import { describeStart, startServer } from '../start';
import { addressesOf, isAddressedTo, watchConnections } from './connections';
import { toWebHeaders, WebRequest } from './web-request';

/** `NextResponse.next`, which lets a request go on to its page. */
type Proceed = (changes?: { headers: Headers; request: { headers: Headers } }) => Response;

interface SeawallInNext {
  answerApi(request: Request): Promise<Response>;
  guardPage(request: Request, proceed: Proceed): Promise<Response>;
}

declare global {
  /**
   * Next bundles instrumentation.ts, proxy.ts and each route apart, so each would get its own copy of any module
   * that it imported. They import nothing of the server, and share this one instance.
   */
  var seawall: SeawallInNext;
}

function exitWith(error: unknown): never {
  console.error(error instanceof Problem ? error.message : error);
  process.exit(1);
}

async function serve(config: Config, listener: Listener): Promise<void> {
  const server = await startServer(config, { listener });
  // Next's own handlers would exit without waiting for the calls in flight.
  process.removeAllListeners('SIGTERM').removeAllListeners('SIGINT');
  drainOnSignal(server);
  console.log(describeStart(server));
}

async function attach(): Promise<SeawallInNext> {
  // Next has put the port that it listens on in PORT.
  const config = readConfig(process.env);
  const { address } = await lookup(config.host);
  const listener = new Listener(config.host, config.port);
  watchConnections(listener);
  // Next holds every request until `register` returns. While the database is awaited, they should get a 503.
  serve(config, listener).catch(exitWith);

  // Next listens on every interface by default, where `seawall start` listens only on SEAWALL_HOST.
  const elsewhere = refuseAll(403, 'Seawall does not serve this address. To allow it, set SEAWALL_HOST');
  function route(request: Request): Handlers {
    const { local } = addressesOf(request);
    if (!local) return STARTING;
    return isAddressedTo(address, local) ? listener.handlers : elsewhere;
  }

  return {
    answerApi: (request) =>
      new Promise((resolve) => void route(request).api(new WebRequest(request, resolve))),
    guardPage: (request, proceed) =>
      new Promise((resolve) => {
        // Next takes only an absolute Location from proxy.ts, and makes it relative again.
        function refuse(response: Response) {
          const location = response.headers.get('location');
          if (location) response.headers.set('location', new URL(location, request.url).href);
          resolve(response);
        }
        const render: Render = ({ headers }, added) =>
          resolve(proceed({ headers: toWebHeaders(added), request: { headers: toWebHeaders(headers) } }));
        void route(request).page(new WebRequest(request, refuse), render);
      }),
  };
}

/** Starts the engine inside `next start` or `next dev`. */
export const startInNext = () => attach().catch(exitWith);
