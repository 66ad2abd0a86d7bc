import type { RunningWorker } from './start';

/** SIGTERM or SIGINT drains and then exits; a later one exits at once. */
export function stopOnSignal(running: RunningWorker): void {
  const { log } = running.context;
  let firstAt: number | undefined;

  function crash(err: unknown): never {
    log.fatal({ err }, 'stopping on an unexpected error');
    process.exit(1);
  }

  function drain(signal: NodeJS.Signals) {
    if (firstAt === undefined) {
      firstAt = performance.now();
      log.info({ signal }, 'draining');
      running.stop().then(() => process.exit(0), crash);
    } else if (performance.now() - firstAt > 1000) {
      // One Ctrl-C arrives twice, from the terminal and again from npm, so a quick repeat is the same request.
      process.exit(1);
    }
  }

  process.on('SIGTERM', drain).on('SIGINT', drain);
  // State is on disk, so starting afresh is always the safer course.
  process.on('uncaughtException', crash).on('unhandledRejection', crash);
}
