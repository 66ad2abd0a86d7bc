import type { Command } from 'commander';
import { readConfig } from '@/lib/server/config';
import { stopOnSignal } from '@/lib/server/signals';
import { printResult } from '../output';

/** Libraries read it as they load. The server's own modules load late too, to keep other commands quick. */
function setMode(dev?: boolean): void {
  Object.assign(process.env, { NODE_ENV: dev ? 'development' : 'production' });
}

export function addServeCommands(program: Command): void {
  program.commandsGroup('Run Seawall:');

  program
    .command('start')
    .description('serve the engine, the API and the console')
    .option('--dev', 'compile the console as it is edited')
    .action(async ({ dev }: { dev?: boolean }) => {
      setMode(dev);
      const { startServer } = await import('@/lib/server/start');
      const server = await startServer(readConfig(process.env), { dev });
      stopOnSignal(server);
      const { url, setUpLink } = server;
      const setUp = setUpLink ? `\n\nThis one-time link creates the admin:\n\n  ${setUpLink}\n` : '';
      printResult({ url, setUpLink }, `Seawall is running at ${url}${setUp}`);
    });

  program
    .command('worker')
    .description('run the engine alone, beside other processes on one PostgreSQL')
    .action(async () => {
      const { startWorker } = await import('@/lib/server/start');
      stopOnSignal(await startWorker(readConfig(process.env)));
      printResult({ pid: process.pid }, 'The worker is running');
    });

  program
    .command('demo')
    .description('play an outage against a local mock payment gateway')
    .action(async () => {
      setMode();
      const { runDemo } = await import('@/lib/demo/run-demo');
      const { link, guide } = await runDemo(readConfig(process.env));
      printResult({ link }, guide);
    });
}
