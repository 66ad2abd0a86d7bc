import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { type Command, InvalidArgumentError } from 'commander';
import { decodeText } from '@/lib/core/decode-text';
import { type Json, parseUserJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { RunFilter } from '@/lib/core/run-filter';
import { note } from './output';

/** `-` is standard input. */
export async function readBytes(file: string): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await (file === '-' ? buffer(process.stdin) : readFile(file)));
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
  workflow: '--workflow <names>',
  status: '--status <statuses>',
  version: '--on-version <number>',
  kind: '--kind <kinds>',
  effect: '--effect <effects>',
  destination: '--destination <name>',
  incident: '--incident <id>',
  from: '--from <time>',
  to: '--to <time>',
  q: '--search <text>',
} satisfies Partial<Record<keyof RunFilter, string>>;

/** Adds the run filter's flags, and gives a way to read them. The server checks the values. */
export function addFilterOptions(command: Command): () => Partial<RunFilter> {
  const options = Object.entries(FILTER_FLAGS).map(([field, flags]) => {
    // A repeated flag adds to the list, as a comma does.
    const collect = (text: string, earlier?: string) => [earlier, filled(text)].filter(Boolean).join();
    const option = command.createOption(flags).argParser(collect).helpGroup('Filter (lists take commas):');
    command.addOption(option);
    return [field, option.attributeName()] as const;
  });
  return () =>
    Object.fromEntries(
      options.map(([field, name]) => [field, command.getOptionValue(name)]).filter(([, value]) => value),
    );
}
