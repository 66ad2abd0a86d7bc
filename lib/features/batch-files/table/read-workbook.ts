import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { packagePath } from '@/lib/db/package-path';
import { type Grid, type Line, question, type ReadSettings, SPARE_LINES } from './grid';
import { headerByNames, knownNamesOf } from './header';
import { refuseTooManyRows } from './rows';

const MAX_UNPACKED_MIB = 64;
const MAX_HEAP_MIB = 512;
const MAX_SECONDS = 60;
const NOTE_LINES = 20;
const ADVICE = 'Save the sheet that you need as "CSV UTF-8"';

interface Sheet {
  name: string;
  /** Each is a `Line` as JSON. */
  lines: string[];
}

async function readInThread(bytes: Buffer, maxLines: number): Promise<Sheet[]> {
  const thread = new Worker(packagePath('lib/features/batch-files/table/workbook-thread.js'), {
    workerData: { bytes, maxUnpackedBytes: MAX_UNPACKED_MIB * MIB, maxLines },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MIB },
    execArgv: [],
  });
  let answer: Sheet[] | 'too large' | 'unreadable';
  try {
    const signal = AbortSignal.timeout(MAX_SECONDS * 1000);
    [answer] = (await once(thread, 'message', { signal })) as [typeof answer];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ERR_WORKER_OUT_OF_MEMORY' && code !== 'ABORT_ERR') throw error;
    const limit = code === 'ABORT_ERR' ? `${MAX_SECONDS} s` : `${MAX_HEAP_MIB} MiB of memory`;
    throw new Problem(413, `Reading the workbook is past the limit of ${limit}. ${ADVICE}`);
  } finally {
    await thread.terminate();
  }
  if (answer === 'unreadable')
    throw new Problem(400, `The file is damaged, or is not an .xlsx workbook. ${ADVICE}`);
  if (answer === 'too large') {
    throw new Problem(413, `Unpacked, the workbook is past the limit of ${MAX_UNPACKED_MIB} MiB. ${ADVICE}`);
  }
  return answer;
}

/** Workbooks are read one at a time, so that the memory limit holds for all uploads together. */
let lastRead: Promise<unknown> = Promise.resolve();

const parseLine = (json: string) => JSON.parse(json) as Line;

/** A few lines of prose, such as `Exported on 4 January`. A list of ids or names is not. */
const isNotes = ({ lines }: Sheet) =>
  lines.length <= NOTE_LINES &&
  lines.map(parseLine).every(({ cells }) => cells.length === 1 && /\S+ \S+ \S/.test(cells[0] ?? ''));

/** The sheet that was named, or the only one with rows, or the only one whose header matches the schema. */
async function chooseSheet(sheets: Sheet[], settings: ReadSettings): Promise<Sheet | undefined> {
  const names = sheets.map(({ name }) => name);
  const listed = names.map((name) => `"${name}"`).join(', ');
  if (settings.sheet !== undefined) {
    const named = sheets.find(({ name }) => name === settings.sheet);
    if (named) return named;
    throw question(
      'sheet',
      `No sheet named "${settings.sheet}" holds anything. Choose among ${listed}`,
      names,
    );
  }
  const withRows = sheets.filter((sheet) => sheet.lines.length > 1 && !isNotes(sheet));
  if (withRows.length < 2) return withRows[0] ?? sheets[0];
  const known = knownNamesOf(settings);
  const matching = [];
  for (const sheet of withRows) {
    await settings.pace();
    if (headerByNames(sheet.lines.slice(0, SPARE_LINES).map(parseLine), known)) matching.push(sheet);
  }
  if (matching.length === 1) return matching[0];
  throw question('sheet', `The workbook has several sheets: ${listed}. Say which to read`, names);
}

export async function readWorkbook(
  bytes: Buffer,
  settings: ReadSettings,
): Promise<Grid & { sheet?: string; sheets: string[] }> {
  const { maxRows, pace } = settings;
  const read = lastRead.then(() => readInThread(bytes, maxRows + SPARE_LINES));
  lastRead = read.then(
    () => {},
    () => {},
  );
  const sheets = (await read).filter(({ lines }) => lines.length > 0);
  const sheet = await chooseSheet(sheets, settings);
  refuseTooManyRows((sheet?.lines.length ?? 0) - SPARE_LINES, maxRows);
  const lines: Line[] = [];
  for (const json of sheet?.lines ?? []) {
    await pace();
    lines.push(parseLine(json));
  }
  return { lines, sheet: sheet?.name, sheets: sheets.map(({ name }) => name) };
}
