import type { RunningWorker } from './start';

function crash({ context }: RunningWorker, err: unknown): never {
  context.log.fatal({ err }, 'stopping on an unexpected error');
  process.exit(1);
}

/** SIGTERM or SIGINT drains and then exits. A later signal exits at once. */
export function drainOnSignal(running: RunningWorker): void {
  let firstAt: number | undefined;

  function drain(signal: NodeJS.Signals) {
    if (firstAt === undefined) {
      firstAt = performance.now();
      running.context.log.info({ signal }, 'draining');
      running.stop().then(
        () => process.exit(0),
        (error) => crash(running, error),
      );
    } else if (performance.now() - firstAt > 1000) {
      // One Ctrl-C arrives twice, from the terminal and again from npm, so a quick repeat is the same request.
      process.exit(1);
    }
  }

  process.on('SIGTERM', drain).on('SIGINT', drain);
}

/**
 * Also exits on an uncaught error: all state is on disk, so a fresh start is the safer course. Next's process must not
 * do that, since Next leaves harmless errors of rendering uncaught.
 */
export function stopOnSignal(running: RunningWorker): void {
  drainOnSignal(running);
  for (const event of ['uncaughtException', 'unhandledRejection'])
    process.on(event, (error) => crash(running, error));
}
