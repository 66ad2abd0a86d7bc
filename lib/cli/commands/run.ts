import { type Command, Option } from 'commander';
import { getRun, startRun } from '@/lib/contracts/runs';
import { api } from '../api';
import { filled, readJsonOption } from '../arguments';
import { awaitRuns } from '../await-runs';
import { CliError, EXIT } from '../exit';
import { note, printResult } from '../output';
import { describeRun } from './inspect';
import { FILE_FLAGS, type FileOptions, runFile } from './run-file';

interface RunOptions extends FileOptions {
  input?: string;
  key?: string;
  file?: string;
}

async function runOne(workflow: string, { input, key, wait }: RunOptions): Promise<void> {
  const body = { workflow, key, input: await readJsonOption('--input', input) };
  const started = await api(startRun, { body });
  const { alreadyStarted } = started;
  if (alreadyStarted) {
    const input = alreadyStarted.sameInput ? 'the same input' : 'another input';
    note(`Nothing was started: run ${started.id} has this key already, with ${input}`);
  }
  if (!wait) return printResult(started, started.id);
  if (!alreadyStarted) note(`Started run ${started.id}`);
  if (!(await awaitRuns([started.id]))) process.exitCode = EXIT.failed;
  const run = await api(getRun, { params: { id: started.id } });
  printResult(run, describeRun(run));
}

export function addRunCommand(program: Command): void {
  const command = program
    .commandsGroup('Runs:')
    .command('run')
    .description('start a run, or one for each row of a file')
    .argument('<workflow>', "the workflow's name", filled)
    .option('--input <json>', 'JSON, @FILE, or @- for standard input')
    .option('--key <key>', 'a known key starts nothing, and gives the run that has it', filled)
    .addOption(
      new Option('--file <file>', 'CSV, .xlsx, JSON or JSON Lines')
        .argParser(filled)
        .conflicts(['input', 'key']),
    );
  const fileOptions = [
    ...Object.values(FILE_FLAGS),
    ['--dry-run', 'show what the file would start'] as const,
  ].map(([flags, description]) => new Option(flags, description));
  for (const option of fileOptions) command.addOption(option.required ? option.argParser(filled) : option);
  command
    .option('--wait', 'wait for the end, and fail unless everything succeeds')
    .action((workflow: string, { file, ...options }: RunOptions) => {
      if (file) return runFile(workflow, file, options);
      const stray = fileOptions.find((option) => option.attributeName() in options);
      if (stray) throw new CliError(`${stray.long} needs --file`);
      return runOne(workflow, options);
    });
}
