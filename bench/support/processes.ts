import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChild } from '@/lib/testing/child-process';
import { afterScenario } from './clean-up';

const TICKS_PER_SECOND = 100;

/** It ends with the scenario. */
export function startProcess(...args: Parameters<typeof startChild>) {
  const running = startChild(...args);
  afterScenario(running.end);
  return running;
}

/** These read /proc, so the benchmarks that use them need Linux. */
function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

function memoryMiB(pid: number, field: string): number {
  return (
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024
  );
}

export const residentMiB = (pid: number): number => memoryMiB(pid, 'VmRSS');
export const peakResidentMiB = (pid: number): number => memoryMiB(pid, 'VmHWM');

/** The share of one core that these processes use over the next `ms`. One that ends meanwhile counts as 0. */
export async function coreShare(pids: number[], ms: number): Promise<number> {
  const read = () => pids.map((pid) => (existsSync(`/proc/${pid}`) ? cpuSeconds(pid) : NaN));
  const before = read();
  await sleep(ms);
  return (read().reduce((sum, after, index) => sum + (after - (before[index] ?? NaN) || 0), 0) * 1000) / ms;
}
