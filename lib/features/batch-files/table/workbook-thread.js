// @ts-check
// Reads a workbook in a thread of its own, because the library neither pauses nor bounds its memory.
// Plain JavaScript, because a thread starts without a TypeScript loader.
import { parentPort, workerData } from 'node:worker_threads';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import readWorkbook from 'read-excel-file/universal';

const { bytes, maxUnpackedBytes, maxLines } =
  /** @type {{bytes: Uint8Array, maxUnpackedBytes: number, maxLines: number}} */ (workerData);

const AS_SHOWN = new Intl.NumberFormat('en-US', { useGrouping: false, maximumSignificantDigits: 15 });

class TooLarge extends Error {}

/** Counts bytes or characters towards the limit. */
function allowance() {
  let left = maxUnpackedBytes;
  return (/** @type {number} */ size) => {
    left -= size;
    if (left < 0) throw new TooLarge();
  };
}

/** An entry is never unpacked past the size that it declares. */
function unpack() {
  const spend = allowance();
  const entries = unzipSync(bytes, {
    filter({ name, size, originalSize }) {
      const isRead =
        /^xl\/.*\.(xml|rels)$/.test(name) && !/^xl\/(pivot|externalLinks|drawings|calc)/.test(name);
      if (isRead) spend(Math.max(size, originalSize));
      return isRead;
    },
  });
  return new Map(Object.entries(entries).map(([name, content]) => [name, strFromU8(content)]));
}

/** @type {(tag: string, name: string) => string | undefined} */
const attribute = (tag, name) => new RegExp(`\\s${name}=["']([^"']*)`).exec(tag)?.[1];

/**
 * By cell style, the digits of a format such as `00000`, with which postal codes and ids keep their zeros.
 * @param {string} styles
 */
function paddedWidths(styles) {
  const formats = new Map(
    (styles.match(/<(\w+:)?numFmt\s[^<>]*/g) ?? []).map((tag) => [
      attribute(tag, 'numFmtId'),
      /^0{2,30}$/.exec(attribute(tag, 'formatCode') ?? '')?.[0].length,
    ]),
  );
  const cellStyles = styles.split(/<\/?(?:\w+:)?cellXfs\b/)[1]?.match(/<(\w+:)?xf\b[^<>]*/g) ?? [];
  return cellStyles.map((tag) => formats.get(attribute(tag, 'numFmtId')));
}

const CELL = /<((?:\w+:)?c)(\s[^<>]*[^/<>])>(.*?)<\/\1>/gs;

/**
 * The library reads an error such as `#N/A` and a formula with no result as empty cells, and drops the zeros that a
 * format adds. Each would start a run with other data than the sheet shows, so those cells are rewritten as text.
 * @type {(sheet: string, widths: (number | undefined)[]) => string}
 */
function withShownText(sheet, widths) {
  const isPadded = widths.some(Boolean);
  return sheet.replace(CELL, (cell, _name, /** @type {string} */ tag, /** @type {string} */ content) => {
    const type = /\st=["'](\w+)/.exec(tag)?.[1] ?? 'n';
    if (type !== 'e' && type !== 'n') return cell;
    const value = /<(?:\w+:)?v>([^<]*)/.exec(content)?.[1] ?? '';
    const asText = (/** @type {string} */ text) => `<c r="${attribute(tag, 'r')}" t="str"><v>${text}</v></c>`;
    if (type === 'e') return asText(/^#[A-Z/0]+[!?]$/.test(value) ? value : '#N/A');
    if (!value && /<(\w+:)?f\b/.test(content)) return asText('#UNCALCULATED!');
    const width = isPadded && widths[Number(attribute(tag, 's') ?? 0)];
    return width && /^\d{1,15}$/.test(value) ? asText(value.padStart(width, '0')) : cell;
  });
}

function repack() {
  const parts = unpack();
  const widths = paddedWidths(parts.get('xl/styles.xml') ?? '');
  /** @type {Record<string, Uint8Array>} */
  const entries = {};
  for (const [name, xml] of parts) {
    // LibreOffice writes "true" where the library knows only "1", which would move every date by four years.
    const mended = name === 'xl/workbook.xml' ? xml.replace('date1904="true"', 'date1904="1"') : xml;
    entries[name] = strToU8(name.startsWith('xl/worksheets/') ? withShownText(xml, widths) : mended);
  }
  return zipSync(entries, { level: 0 });
}

/**
 * A spreadsheet keeps 15 digits, and stores 19.99 as 19.989999999999998. Digits that no spreadsheet could have
 * written come from a program, and are kept.
 * @param {string} stored
 */
function numeralOf(stored) {
  const number = Number(stored);
  if (Math.abs(number) >= 1e15) {
    // A long id that may have been rounded, to 15 digits or to a double, gets the form in which that is refused.
    const isDouble = !Number.isSafeInteger(number) && [String(number), number.toFixed()].includes(stored);
    return /^-?\d+[1-9]$/.test(stored) && !isDouble ? stored : number.toExponential().toUpperCase();
  }
  const digits = stored.replace(/^[-0.]+|\./g, '').length;
  const isFromProgram = /^-?\d+\.\d+$/.test(stored) && digits > 17 && digits <= 100;
  if (isFromProgram && number.toPrecision(digits) !== stored) return stored;
  return AS_SHOWN.format(number);
}

/**
 * A cell has no time zone, so none is written. A time of day is stored as a time on a day before 1900.
 * @param {Date} date
 */
function dateText(date) {
  const [day = '', time = ''] = new Date(Math.round(Number(date) / 1000) * 1000).toISOString().split(/[T.]/);
  if (day < '1900') return time;
  return time === '00:00:00' ? day : `${day}T${time}`;
}

/** @param {unknown} cell */
function textOf(cell) {
  if (cell instanceof Date) return Number.isNaN(Number(cell)) ? '#NUM!' : dateText(cell);
  if (Array.isArray(cell)) return numeralOf(cell[0]);
  return typeof cell === 'boolean' ? String(cell).toUpperCase() : String(cell ?? '');
}

/** Each line is JSON text, so that the main thread can take a large sheet in a piece at a time. */
async function readSheets() {
  // A shared string is stored once, however many cells hold it.
  const spend = allowance();
  const sheets = await readWorkbook(repack(), { parseNumber: (stored) => [stored] });
  // A sheet that holds only a chart has no data.
  return sheets.map(({ sheet: name, data = [] }) => {
    const lines = [];
    for (const [index, row] of data.entries()) {
      const values = row.slice(0, row.findLastIndex((cell) => cell !== null) + 1);
      if (values.length === 0) continue;
      const cells = values.map(textOf);
      spend(cells.reduce((length, cell) => length + cell.length + 1, 0));
      lines.push(JSON.stringify({ number: index + 1, cells, isNumber: values.map(Array.isArray) }));
      if (lines.length > maxLines) break;
    }
    return { name, lines };
  });
}

parentPort?.postMessage(
  await readSheets().catch((error) => (error instanceof TooLarge ? 'too large' : 'unreadable')),
);
