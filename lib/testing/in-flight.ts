import { subscribe } from 'node:diagnostics_channel';
import { EventEmitter } from 'node:events';
import pg from 'pg';

/** Watches this process's queries and HTTP requests, so that the test clock never skips over one. */
class InFlight extends EventEmitter<{ change: [] }> {
  private readonly clients = new Set<pg.Client & { readyForQuery?: boolean }>();
  private readonly requests = new Set<object>();
  /** Requests to the API that wait for a run to end. */
  private readonly longPolls = new Set<object>();
  /** Requests that a scripted destination has read and not yet answered. They wait for time, or for the test. */
  private readonly unanswered = new Set<object>();
  private isWatching = false;

  get longPollCount(): number {
    return this.longPolls.size;
  }

  get isEmpty(): boolean {
    if (this.requests.size > this.unanswered.size) return false;
    for (const client of this.clients)
      if (!client.readyForQuery || client.getTransactionStatus() !== 'I') return false;
    // Files, name look-ups and child processes.
    return !process.getActiveResourcesInfo().some((name) => /Req|Process/.test(name));
  }

  /** Forgets what an earlier test file left open. */
  start(): void {
    for (const set of [this.clients, this.requests, this.longPolls, this.unanswered]) set.clear();
    if (this.isWatching) return;
    this.isWatching = true;
    this.watchQueries();
    this.watchRequests();
  }

  noteUnanswered(response: EventEmitter): void {
    this.unanswered.add(response);
    response.once('close', () => this.unanswered.delete(response));
    this.emit('change');
  }

  private watchQueries(): void {
    const watch = (client: pg.Client) => {
      this.clients.add(client);
      client.on('drain', () => this.emit('change')).once('end', () => this.clients.delete(client));
    };
    const { connect } = pg.Client.prototype;
    pg.Client.prototype.connect = function (this: pg.Client, ...args: unknown[]) {
      watch(this);
      return Reflect.apply(connect, this, args);
    };
  }

  /** Both `fetch` and the engine's client are undici. */
  private watchRequests(): void {
    const on = (event: string, note: (request: { path: string }) => void) =>
      subscribe(`undici:request:${event}`, (message) => {
        note((message as { request: { path: string } }).request);
        this.emit('change');
      });
    on('create', (request) => (/[?&]wait=/.test(request.path) ? this.longPolls : this.requests).add(request));
    for (const event of ['trailers', 'error']) {
      on(event, (request) => this.requests.delete(request) || this.longPolls.delete(request));
    }
  }
}

export const inFlight = new InFlight();
