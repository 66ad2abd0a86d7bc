// @ts-check
// Runs Next in a worker thread; plain JavaScript, because a thread starts without a TypeScript loader.
import { createServer } from 'node:http';
import { parentPort, workerData } from 'node:worker_threads';
import next from 'next';

// The main thread has the engine, answers the API and has guarded each page. With this set, instrumentation.ts
// starts no second engine.
/** @type {typeof globalThis.seawall} */
const seawall = {
  answerApi: async () => new Response(null, { status: 404 }),
  guardPage: async (_request, proceed) => proceed(),
};
Object.assign(globalThis, { seawall });

const { pass, dir } = workerData;
const app = next({ dir });
await app.prepare();
const render = app.getRequestHandler();

// Other programs on this machine can reach the port, but only the main thread knows the pass.
const server = createServer((request, response) => {
  if (request.headers['x-pass'] === pass) void render(request, response);
  else request.socket.destroy();
});
// Next would only log the failure, and the main thread would wait for ever.
server.on('error', () => process.exit(1));
server.listen(0, '127.0.0.1', () => parentPort?.postMessage(server.address()));
