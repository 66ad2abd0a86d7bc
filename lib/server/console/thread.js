// @ts-check
// Runs Next in a worker thread; plain JavaScript, because a thread starts without a TypeScript loader.
import { createServer } from 'node:http';
import { parentPort, workerData } from 'node:worker_threads';
import next from 'next';

const { pass, ...options } = workerData;
const guarded = createServer();
const app = next({ ...options, httpServer: guarded });
await app.prepare();
guarded.on('request', app.getRequestHandler());

// Other programs on this machine can reach the port, but only the server knows the pass.
const server = createServer();
for (const event of ['request', 'upgrade']) {
  server.on(event, (/** @type {import('node:http').IncomingMessage} */ request, ...rest) => {
    if (request.headers['x-pass'] === pass) guarded.emit(event, request, ...rest);
    else request.socket.destroy();
  });
}
// Next would only log the failure, and the server would wait for ever.
server.on('error', () => process.exit(1));
server.listen(0, '127.0.0.1', () => parentPort?.postMessage(server.address()));
