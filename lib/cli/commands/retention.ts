import type { Command } from 'commander';
import {
  describePeriod,
  describeShortening,
  getRetention,
  previewRetention,
  type RetentionSetting,
  setRetention,
} from '@/lib/contracts/retention';
import { api } from '../api';
import { number } from '../arguments';
import { note, printResult, requireConsent } from '../output';

interface Options {
  reason?: string;
  yes?: boolean;
}

/** Says whether `days` is shorter than the present retention, and if so asks the user to confirm. */
async function confirmIfShorter(days: number, { yes }: Options): Promise<boolean> {
  const preview = await api(previewRetention, { query: { days } });
  if (!preview.isShorter) return false;
  note(describeShortening(preview));
  if (!yes) await requireConsent('shorten it');
  return true;
}

async function change(period: number | 'forever', options: Options): Promise<RetentionSetting> {
  const days = period === 'forever' ? null : period;
  const allowShorter = days !== null && (await confirmIfShorter(days, options));
  return api(setRetention, { body: { days, allowShorter, reason: options.reason } });
}

export function addRetentionCommand(program: Command): void {
  program.commandsGroup('Settings:');

  program
    .command('retention')
    .description('show how long closed runs are kept, or change it for every process')
    .argument('[days]', 'such as 30 or 0.5, or forever', (text) => (text === 'forever' ? text : number(text)))
    .option('--reason <text>', 'for the audit log')
    .option('--yes', 'shorten it without being asked')
    .action(async (period: number | 'forever' | undefined, options: Options) => {
      const setting = period === undefined ? await api(getRetention, {}) : await change(period, options);
      const source = setting.setBy ? `Set by ${setting.setBy}.` : 'No admin has set this yet.';
      printResult(setting, `Closed runs are kept ${describePeriod(setting.days)}. ${source}`);
    });
}
