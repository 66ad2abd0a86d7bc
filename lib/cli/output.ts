import { createInterface } from 'node:readline/promises';
import { stringifyJson } from '@/lib/core/json';
import { CliError, EXIT } from './exit';

/** Results go to standard output. Progress, questions and errors go to standard error. */
export const output = { json: false };

const CLEAR_LINE = '\r\x1b[K';
/** Without a terminal each update takes a new line, so updates are printed less often. */
const LOGGED_PROGRESS_MS = 5000;

let progress = { line: '', at: Date.now() };

/** Removes control characters, so that text from a destination cannot send commands to the terminal. */
const plain = (text: string) => text.replace(/[^\P{Cc}\n]/gu, ' ');

function write(stream: NodeJS.WriteStream, text: string): void {
  if (progress.line && process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
  if (text) stream.write(`${text}\n`);
}

export const note = (text: string) => write(process.stderr, plain(text));

export function printResult(value: unknown, text: string): void {
  write(process.stdout, output.json ? stringifyJson(value, 2) : plain(text));
}

export function showProgress(line: string): void {
  if (process.stderr.isTTY)
    process.stderr.write(CLEAR_LINE + plain(line).slice(0, process.stderr.columns - 1));
  else if (line !== progress.line && Date.now() - progress.at >= LOGGED_PROGRESS_MS) note(line);
  else return;
  progress = { line, at: Date.now() };
}

export function formatTable(rows: (string | number | null | undefined)[][]): string {
  const cells = rows.map((row) => row.map((cell) => String(cell ?? '').replace(/\s+/g, ' ')));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  const pad = (row: string[]) =>
    row.map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell));
  return cells.map((row) => pad(row).join('  ').trimEnd()).join('\n');
}

export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface(process.stdin, process.stderr);
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Throws unless the user agrees. Without a terminal, it says that `--yes` lets the command `doWhat`. */
export async function requireConsent(doWhat: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new CliError(`Nothing was done. Add --yes to ${doWhat} without being asked.`);
  if (!(await confirm('Go ahead?'))) throw new CliError('Nothing was done.', EXIT.failed);
}
