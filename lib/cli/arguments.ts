import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { type Command, InvalidArgumentError } from 'commander';
import { decodeText } from '@/lib/core/decode-text';
import { type Json, parseUserJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { RunFilter } from '@/lib/core/run-filter';
import { CliError, EXIT } from './exit';
import { note } from './output';

/** `-` is standard input. */
export async function readBytes(file: string): Promise<Uint8Array<ArrayBuffer>> {
  try {
    return new Uint8Array(await (file === '-' ? buffer(process.stdin) : readFile(file)));
  } catch (error) {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    throw new CliError(`Cannot read ${file}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`, EXIT.failed);
  }
}

/** From standard input, which keeps it out of the shell's history and the process list. */
export async function readSecret(): Promise<string> {
  if (process.stdin.isTTY) note('Paste the value, then press Enter and Ctrl-D');
  return decodeText(await readBytes('-')).replace(/\n$/, '');
}

/** JSON as typed, or `@FILE`. */
export async function readJsonOption(flag: string, value: string | undefined): Promise<Json | undefined> {
  if (value === undefined) return undefined;
  try {
    return parseUserJson(value.startsWith('@') ? decodeText(await readBytes(value.slice(1))) : value);
  } catch (error) {
    throw error instanceof Problem ? new Problem(400, `${flag}: ${error.message}`) : error;
  }
}

export function number(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

/** An unset shell variable must not widen a selection to everything. */
export function filled(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('It must not be empty.');
  return text;
}

const FILTER_FLAGS = {
  workflow: ['--workflow <names>', 'of these workflows'],
  status: ['--status <statuses>', 'such as FAILED,RUNNING'],
  version: ['--on-version <number>', 'on this version'],
  kind: ['--kind <kinds>', 'of failure, such as timeout,network'],
  effect: ['--effect <effects>', 'of the failed step: none, unknown or applied'],
  destination: ['--destination <name>', 'failed there, such as https://api.example.com'],
  incident: ['--incident <id>', 'the open failures of this incident'],
  waitingFor: ['--waiting-for <kinds>', 'signal, timer, children, destination or slot'],
  waitingOn: ['--waiting-on <name>', 'the signal or destination that they wait for'],
  parent: ['--parent <id>', "the children of this run's loops"],
  loop: ['--loop <vertex>', 'with --parent: the children of this loop alone'],
  recovery: ['--recovery <id>', 'the runs of this recovery'],
  outcome: ['--outcome <outcome>', 'in that recovery: pending, succeeded, failed_again or skipped'],
  from: ['--from <time>', 'started at or after, such as 2027-01-31T02:00:00Z'],
  to: ['--to <time>', 'started before'],
  q: ['--search <text>', 'a run id, or text in the key, the error or the input'],
} satisfies Partial<Record<keyof RunFilter, [flags: string, help: string]>>;

const LIST_FIELDS = ['workflow', 'status', 'kind', 'effect', 'waitingFor'];

/** Adds the run filter's flags, and gives a way to read them. The server checks the values. */
export function addFilterOptions(command: Command): () => Partial<RunFilter> {
  const options = Object.entries(FILTER_FLAGS).map(([field, [flags, help]]) => {
    const read = (text: string) => (field === 'status' ? filled(text).toUpperCase() : filled(text));
    const collect = (text: string, earlier?: string) => {
      if (earlier === undefined) return read(text);
      if (LIST_FIELDS.includes(field)) return `${earlier},${read(text)}`;
      throw new InvalidArgumentError('This flag takes one value, so give it only once.');
    };
    const option = command
      .createOption(flags, help)
      .argParser(collect)
      .helpGroup('Filter (lists take commas):');
    command.addOption(option);
    return [field, option.attributeName()] as const;
  });
  return () =>
    Object.fromEntries(
      options.map(([field, name]) => [field, command.getOptionValue(name)]).filter(([, value]) => value),
    );
}
