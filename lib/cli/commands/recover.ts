import { Argument, type Command, Option } from 'commander';
import {
  controlRecovery,
  createRecovery,
  getRecovery,
  type Recovery,
  type RecoveryPreview,
  type RecoveryRequest,
} from '@/lib/contracts/recoveries';
import type { RecoveryAction } from '@/lib/core/recovery';
import { actionName } from '@/lib/core/recovery-name';
import type { RunFilter } from '@/lib/core/run-filter';
import { formatCount, plural } from '@/lib/core/words';
import { api, follow } from '../api';
import { addFilterOptions, filled, number, readJsonOption } from '../arguments';
import { CliError, EXIT } from '../exit';
import { note, printResult, requireConsent } from '../output';

interface RecoverOptions extends Partial<
  Pick<RecoveryRequest, 'reason' | 'mode' | 'vertex' | 'allowRepeat'>
> {
  output?: string;
  input?: string;
  toVersion?: number;
  all?: boolean;
  except?: string[];
  yes?: boolean;
  dryRun?: boolean;
  wait: boolean;
}

const describeSkips = ({ skips }: Pick<Recovery, 'skips'>) =>
  skips.map(({ count, explanation }) => `  ${formatCount(count)} skipped: ${explanation}`);

function describeInputError({ inputError }: RecoveryPreview): string[] {
  if (!inputError) return [];
  const { runId, message, unchecked } = inputError;
  return [
    `  The first input error, in run ${runId}: ${message}`,
    ...(unchecked ? [`  Not tried, and may be skipped too: ${plural(unchecked, 'more run')}`] : []),
  ];
}

function describePreview(preview: RecoveryPreview, allowRepeat = false): string {
  const { total, eligible, repeatedWrites, notUndone, calls, versions, overlaps } = preview;
  const repeats = allowRepeat ? 'Repeats' : '--allow-repeat would repeat';
  return [
    `${formatCount(eligible)} of ${plural(total, 'matching run')} can be acted on`,
    ...(preview.children ? [`  Child runs among them: ${formatCount(preview.children)}`] : []),
    ...describeSkips(preview),
    ...overlaps.map(
      (other) =>
        `  ${formatCount(other.count)} also pending in the ${other.status.toLowerCase()} ${actionName(other)} ${other.id} of ${other.actor}, which skips those that this reaches first`,
    ),
    ...describeInputError(preview),
    ...versions.map(
      ({ workflow, version, count, rolledBack }) =>
        `  ${formatCount(count)} on ${workflow} version ${version}${rolledBack ? ', which was rolled back' : ''}`,
    ),
    ...repeatedWrites.map(
      ({ workflow, vertex, count }) => `  ${repeats} ${plural(count, 'write')} at ${workflow}.${vertex}`,
    ),
    ...notUndone.map(
      ({ workflow, vertex, count }) =>
        `  Does not undo ${workflow}.${vertex} in ${plural(count, 'run')}, even with --allow-repeat: check it by hand`,
    ),
    ...calls.map(
      ({ destination, count, openEnded }) =>
        `  Up to ${plural(count, 'call')} to ${destination}${openEnded ? ', or more if a model asks for them' : ''}`,
    ),
  ].join('\n');
}

const describeCounts = ({ succeeded, failedAgain, skipped, pending }: Recovery) =>
  `${formatCount(succeeded)} succeeded, ${formatCount(failedAgain)} failed again, ` +
  `${formatCount(skipped)} skipped, ${formatCount(pending)} pending`;

/** Says whether it has gone well so far. */
async function report(id: string, wait: boolean): Promise<boolean> {
  const recovery = await follow(
    () => api(getRecovery, { params: { id } }),
    (state) => wait && state.status === 'RUNNING' && describeCounts(state),
  );
  const { status, pausedReason, failedAgain, skipped } = recovery;
  const lines = [`${status}: ${describeCounts(recovery)}`, ...describeSkips(recovery)];
  if (status === 'PAUSED') lines.push(pausedReason ?? '', `To go on: seawall recovery ${id} resume`);
  printResult(recovery, lines.filter(Boolean).join('\n'));
  return status === 'RUNNING' || (status === 'DONE' && !failedAgain && !skipped);
}

function chooseRuns(action: RecoveryAction, runIds: string[], filter: Partial<RunFilter>, all = false) {
  const filtered = all || Object.keys(filter).length > 0;
  if (filtered === runIds.length > 0) throw new CliError('Give either run ids, or a filter or --all');
  if (!filtered) return { runIds };
  return {
    filter: { status: [action === 'cancel' ? ('RUNNING' as const) : ('FAILED' as const)], ...filter },
  };
}

async function recover(
  action: RecoveryAction,
  runIds: string[],
  filter: Partial<RunFilter>,
  options: RecoverOptions,
) {
  const { reason, mode, vertex, allowRepeat, toVersion: version } = options;
  const request = {
    action,
    reason,
    mode,
    vertex,
    allowRepeat,
    version,
    ...chooseRuns(action, runIds, filter, options.all),
    exceptRunIds: options.except,
    output: await readJsonOption('--output', options.output),
    input: await readJsonOption('--input', options.input),
  };
  const preview = (await api(createRecovery, { body: { ...request, dryRun: true } })) as RecoveryPreview;
  const description = describePreview(preview, allowRepeat);
  if (options.dryRun || !preview.eligible) {
    if (!options.dryRun && (preview.total || runIds.length)) process.exitCode = EXIT.failed;
    return printResult(preview, description);
  }

  note(description);
  if (!runIds.length && !options.yes) await requireConsent('act on a filter');
  const { id } = (await api(createRecovery, { body: { ...request, asOf: preview.asOf } })) as { id: string };
  note(`Recovery ${id} has begun. It goes on if this command is interrupted.`);
  if (!(await report(id, options.wait))) process.exitCode = EXIT.failed;
}

function addAction(program: Command, action: RecoveryAction, description: string): Command {
  const command = program
    .command(action.replace('_', '-'))
    .description(description)
    .argument('[ids...]', 'run ids; or use a filter')
    .option('--all', `every ${action === 'cancel' ? 'running' : 'failed'} run`)
    .option(
      '--except <ids>',
      'runs to leave out of the filter, with commas',
      (text, earlier: string[] = []) => [...earlier, ...filled(text).split(',')],
    )
    .option('--reason <text>', "for the audit log and each run's history")
    .option('--dry-run', 'only say what would happen')
    .option('-y, --yes', 'act on a filter without being asked')
    .option('--no-wait', 'return once it has begun');
  const readFilter = addFilterOptions(command);
  return command.action((ids: string[], options: RecoverOptions) =>
    recover(action, ids, readFilter(), options),
  );
}

export function addRecoverCommands(program: Command): void {
  program.commandsGroup('Recovery:');
  const allowRepeat = ['--allow-repeat', 'include runs where a write could be repeated'] as const;

  addAction(program, 'retry', 'run the failed steps again').option(...allowRepeat);
  addAction(program, 'resolve', 'count the failed step as done, or close the run')
    .addOption(new Option('--mode <mode>').choices(['continue', 'close']).makeOptionMandatory())
    .option('--output <json>', "the step's output, for continue: JSON or @FILE")
    .option('--vertex <name>', 'which step, where several failed');
  addAction(program, 'start_over', 'replace runs with new ones from the first step')
    .option('--to-version <number>', 'the live version unless given', number)
    .option('--input <json>', 'a new input: JSON or @FILE')
    .option(...allowRepeat);
  addAction(program, 'undo', 'run the undo calls of the applied steps').option(
    allowRepeat[0],
    'include runs with a write in doubt, which is not undone, or an undo that could be repeated',
  );
  addAction(program, 'cancel', 'stop running runs');

  program
    .command('recovery')
    .description('follow a recovery, or pause, resume or abort it')
    .argument('<id>', "the recovery's id", filled)
    .addArgument(new Argument('[control]').choices(controlRecovery.params.shape.control.options))
    .option('--no-wait', 'show it as it stands')
    .action(
      async (id: string, control: 'pause' | 'resume' | 'abort' | undefined, { wait }: { wait: boolean }) => {
        if (control) await api(controlRecovery, { params: { id, control } });
        const wentWell = await report(id, wait);
        if (!wentWell && control !== 'pause' && control !== 'abort') process.exitCode = EXIT.failed;
      },
    );
}
