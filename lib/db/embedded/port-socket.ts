import { Duplex } from 'node:stream';
import { MessageChannel, type MessagePort } from 'node:worker_threads';

const TERMINATE = 'X'.charCodeAt(0);

/** The socket that `pg` expects, over a MessagePort. `pg` corks each query, so a query is one message. */
export class PortSocket extends Duplex {
  private readonly channel = new MessageChannel();

  constructor(private readonly dial: (port: MessagePort) => Promise<void>) {
    super();
    this.channel.port1.on('message', (chunks: Uint8Array[]) => chunks.forEach((chunk) => this.push(chunk)));
    this.channel.port1.on('close', () => this.destroy());
  }

  connect(): void {
    this.dial(this.channel.port2).then(
      () => this.emit('connect'),
      (error: Error) => this.destroy(error),
    );
  }

  setNoDelay(): void {}

  ref(): void {}

  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    // Not Buffer.concat: a slice of Node's shared pool cannot be transferred.
    const request = Buffer.allocUnsafeSlow(writes.reduce((size, { chunk }) => size + chunk.length, 0));
    writes.reduce((offset, { chunk }) => offset + chunk.copy(request, offset), 0);
    if (request[0] === TERMINATE) this.channel.port1.close();
    else this.channel.port1.postMessage(request, [request.buffer]);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.channel.port1.close();
    done(error);
  }
}
