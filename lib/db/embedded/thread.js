// @ts-check
// Runs PGlite in a worker thread; plain JavaScript, because a thread starts without a TypeScript loader.
// Each connection is a MessagePort. PGlite has one session, so they take turns, a transaction at a time.
import { constants, cpSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { protocol } from '@electric-sql/pglite';
import { openPglite } from './pglite.js';

/** @typedef {import('node:worker_threads').MessagePort} Port */

const { folder, idleTransactionMs } = /** @type {{folder: string, idleTransactionMs: number}} */ (workerData);
const parent = /** @type {Port} */ (parentPort);
const READY_AND_IDLE = 'I'.charCodeAt(0);

// PGlite would carry on after a PANIC. Ending the thread lets the next one recover from the log instead.
const pglite = await openPglite(folder, (line) => {
  parent.postMessage({ fatal: line });
  process.exit(1);
});
const greeting = pglite
  .execProtocolRawSync(protocol.serialize.startup({ user: 'postgres', database: 'postgres' }))
  .slice();

/** @type {{port: Port, request: Uint8Array}[]} */
let waiting = [];
/** @type {{port: Port, timer?: NodeJS.Timeout} | undefined} */
let openTransaction;

/** @param {Uint8Array} request */
function execute(request) {
  /** @type {Uint8Array[]} */
  const chunks = [];
  // Unlike execProtocolRawSync, this does not parse the answer. It has run by the time it returns.
  void pglite.execProtocolRawStream(request, {
    syncToFs: false,
    onRawData: (bytes) => chunks.push(bytes.slice()),
  });
  return chunks;
}

function serveWaiting() {
  for (;;) {
    const turn = waiting.findIndex(({ port }) => !openTransaction || port === openTransaction.port);
    const next = turn < 0 ? undefined : waiting.splice(turn, 1)[0];
    if (!next) return;
    const { port, request } = next;
    clearTimeout(openTransaction?.timer);
    const chunks = execute(request);
    openTransaction =
      chunks.at(-1)?.at(-1) === READY_AND_IDLE
        ? undefined
        : { port, timer: idleTransactionMs ? setTimeout(() => port.close(), idleTransactionMs) : undefined };
    port.postMessage(
      chunks,
      chunks.map((chunk) => /** @type {ArrayBuffer} */ (chunk.buffer)),
    );
  }
}

/** @param {Port} port */
function accept(port) {
  port.once('message', () => {
    port.postMessage([greeting]);
    port.on('message', (request) => {
      waiting.push({ port, request });
      serveWaiting();
    });
  });
  port.on('close', () => {
    waiting = waiting.filter((entry) => entry.port !== port);
    if (openTransaction?.port !== port) return;
    clearTimeout(openTransaction.timer);
    openTransaction = undefined;
    execute(protocol.serialize.query('rollback'));
    serveWaiting();
  });
}

/**
 * Between two requests the files are as a crash would leave them, so a copy recovers like the original.
 * @param {string} target
 */
function copyFolder(target) {
  try {
    if (!openTransaction) execute(protocol.serialize.query('checkpoint'));
    cpSync(folder, target, { recursive: true, mode: constants.COPYFILE_FICLONE });
    return null;
  } catch (error) {
    return String(error);
  }
}

parent.on('message', (/** @type {'close' | {port: Port} | {copyTo: string, reply: Port}} */ message) => {
  if (message === 'close') void pglite.close().finally(() => process.exit(0));
  else if ('port' in message) accept(message.port);
  else message.reply.postMessage(copyFolder(message.copyTo));
});
parent.postMessage({});
