import { type Command, Option } from 'commander';
import { countRuns } from '@/lib/contracts/monitor';
import { getRun, startRun } from '@/lib/contracts/runs';
import { type FileQuery, previewFile, startFile } from '@/lib/contracts/triggers';
import { stringifyJson } from '@/lib/core/json';
import { formatCount, plural } from '@/lib/core/words';
import { api, follow } from '../api';
import { filled, readBytes, readJsonOption } from '../arguments';
import { CliError, EXIT } from '../exit';
import { note, printResult } from '../output';
import { describeRun } from './inspect';

interface RunOptions extends Omit<FileQuery, 'workflow'> {
  input?: string;
  key?: string;
  file?: string;
  dryRun?: boolean;
  wait?: boolean;
}

/** The ids go in a URL, which proxies commonly limit to 8 KiB. */
const IDS_PER_FILTER = 100;

/** Gives how many succeeded. */
async function awaitRuns(ids: string[]): Promise<number> {
  let succeeded = 0;
  for (let done = 0; done < ids.length; done += IDS_PER_FILTER) {
    const id = ids.slice(done, done + IDS_PER_FILTER);
    const counts = await follow(
      () => api(countRuns, { query: { id } }),
      ({ RUNNING }) =>
        RUNNING > 0 && `${formatCount(done + id.length - RUNNING)} of ${plural(ids.length, 'run')} ended`,
    );
    succeeded += counts.SUCCEEDED;
  }
  return succeeded;
}

async function runOne(workflow: string, { input, key, wait }: RunOptions): Promise<void> {
  const body = { workflow, key, input: await readJsonOption('--input', input) };
  const started = await api(startRun, { body });
  if (!wait) return printResult(started, started.id);
  note(`Started run ${started.id}`);
  if (!(await awaitRuns([started.id]))) process.exitCode = EXIT.failed;
  const run = await api(getRun, { params: { id: started.id } });
  printResult(run, describeRun(run));
}

async function runFile(workflow: string, file: string, options: RunOptions): Promise<void> {
  const { format, keyColumn, repeat, dryRun, wait } = options;
  const upload = { query: { workflow, format, keyColumn, repeat }, body: new Blob([await readBytes(file)]) };
  if (dryRun) {
    const preview = await api(previewFile, upload);
    const { total, known, invalid, sample, issues } = preview;
    const lines = [
      `${plural(total, 'row')}: ${formatCount(known)} already started, ${formatCount(invalid)} invalid`,
      ...sample.map(({ place, input }) => `  ${place}: ${stringifyJson(input)}`),
      ...issues.map(({ path, message }) => `${file}: ${path}: ${message}`),
    ];
    if (invalid) process.exitCode = EXIT.failed;
    return printResult(preview, lines.join('\n'));
  }

  const batch = await api(startFile, upload);
  const summary = `Started ${plural(batch.started, 'run')}; ${formatCount(batch.known)} had been started before`;
  if (!wait) return printResult(batch, summary);
  note(summary);
  const ids = [...new Set(batch.ids)];
  const succeeded = await awaitRuns(ids);
  printResult({ ...batch, succeeded }, `${formatCount(succeeded)} of ${plural(ids.length, 'run')} succeeded`);
  if (succeeded < ids.length) process.exitCode = EXIT.failed;
}

export function addRunCommand(program: Command): void {
  program
    .commandsGroup('Runs:')
    .command('run')
    .description('start a run, or one for each row of a file')
    .argument('<workflow>', "the workflow's name", filled)
    .option('--input <json>', 'JSON, @FILE, or @- for standard input')
    .option('--key <key>', 'a known key starts nothing, and gives the run that has it', filled)
    .addOption(
      new Option('--file <file>', 'CSV, JSON or JSON Lines').argParser(filled).conflicts(['input', 'key']),
    )
    .option('--format <format>', "csv, json or jsonl; otherwise told from the file's content")
    .option('--key-column <name>', "the column that holds each run's key", filled)
    .option('--repeat <label>', 'a new label starts the same file again', filled)
    .option('--dry-run', 'show what the file would start')
    .option('--wait', 'wait for the end, and fail unless everything succeeds')
    .action((workflow: string, options: RunOptions) => {
      if (options.file) return runFile(workflow, options.file, options);
      if (options.dryRun || options.format || options.keyColumn || options.repeat) {
        throw new CliError('--dry-run, --format, --key-column and --repeat need --file');
      }
      return runOne(workflow, options);
    });
}
