import type { Command } from 'commander';
import { sendSignal } from '@/lib/contracts/runs';
import { api } from '../api';
import { filled, readJsonOption } from '../arguments';
import { printResult } from '../output';

export function addSignalCommand(program: Command): void {
  program
    .command('signal')
    .description('send a signal that a WAIT of a run names')
    .argument('<id>', "the run's id", filled)
    .argument('<name>', "the signal's name", filled)
    .option('--payload <json>', 'JSON, @FILE, or @- for standard input')
    .action(async (id: string, name: string, { payload }: { payload?: string }) => {
      await api(sendSignal, { params: { id, name }, body: await readJsonOption('--payload', payload) });
      printResult({ id, name }, `Sent the signal ${name}`);
    });
}
