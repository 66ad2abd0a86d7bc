import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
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
    /** Resolves with the first line of its output that matches. */
    async ready(pattern = /./): Promise<string> {
      for await (const line of createInterface(child.stdout as Readable)) {
        if (!pattern.test(line)) continue;
        setImmediate(() => child.stdout?.resume());
        return line;
      }
      throw new Error(`${command} ${args.join(' ')} exited before it was ready`);
    },
  };
}

/** These read /proc, so the benchmarks that use them need Linux. */
function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export function residentMiB(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** The share of one core that these processes use over the next `ms`. One that ends meanwhile counts as 0. */
export async function coreShare(pids: number[], ms: number): Promise<number> {
  const read = () => pids.map((pid) => (existsSync(`/proc/${pid}`) ? cpuSeconds(pid) : NaN));
  const before = read();
  await sleep(ms);
  return (read().reduce((sum, after, index) => sum + (after - (before[index] ?? NaN) || 0), 0) * 1000) / ms;
}
