import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { afterScenario } from './clean-up';

const TICKS_PER_SECOND = 100;

/** A child that ends with the scenario, or with this process. Its errors go to our standard error. */
export function startProcess(command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'inherit'], ...options });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  void exited.then(() => process.off('exit', kill));
  const end = async (signal: NodeJS.Signals = 'SIGKILL') => void (child.kill(signal) && (await exited));
  afterScenario(end);

  return {
    child,
    pid: child.pid ?? 0,
    end,
    /** Resolves with its first output, which is how each of ours says that it is ready. */
    async ready(): Promise<string> {
      const died = exited.then(() => Promise.reject(new Error(`${command} ${args.join(' ')} exited`)));
      const [output] = await Promise.race([once(child.stdout ?? child, 'data'), died]);
      child.stdout?.resume();
      return String(output);
    },
  };
}

/** These read /proc, so the benchmarks that use them need Linux. */
export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export function residentMiB(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

export function childrenOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
}
