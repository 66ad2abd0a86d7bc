import { endOfString, type Json, type JsonObject, setKey } from './json';
import { LIMITS } from './limits';
import { Problem } from './problem';
import { offsetAt, refusalAt } from './text-position';
import type { Pace } from './turns';

/** A few milliseconds of parsing. */
const PIECE_LENGTH = 128 * 1024;
/** The parser refuses text this deep, so there is no need to find cuts past that point. */
const MOST_LEVELS = 2 * LIMITS.nesting;
/** Random keys, which no data has. They stand for the member that a piece continues, and for those that follow it. */
const CONTINUED = `${Math.random()}${Math.random()}`;
const FOLLOWING = `${CONTINUED}+`;

/** A list or an object that has begun and not ended. */
interface Level {
  start: number;
  isList: boolean;
  /** Where its latest member begins. */
  memberStart: number;
}

/** A comma at which one piece ends and the next begins, with the levels around it, outermost first. */
interface Cut {
  at: number;
  levels: Level[];
}

export interface PieceRules {
  /** Parses a whole JSON text: `parseJson`, or `parseUserJson`. */
  parse(text: string): Json;
  /** `parse` refuses an object that repeats a key, so the pieces together must not either. */
  refusesRepeats?: boolean;
  /** Each list and object costs about 60 bytes of memory, however short its text. */
  mostContainers?: number;
  pieceLength?: number;
}

type Container = Json[] | JsonObject;

const [QUOTE, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [...'",[]{}'].map((mark) =>
  mark.charCodeAt(0),
);

/** Finds the cuts of a text one by one. The text need not be valid. */
class Cutter {
  containers = 0;
  private at = 0;
  private readonly levels: Level[] = [];

  constructor(private readonly text: string) {}

  next(pieceLength: number): Cut | undefined {
    const { text, levels } = this;
    const earliest = this.at + pieceLength;
    for (let { at } = this; at < text.length && levels.length <= MOST_LEVELS; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) at = endOfString(text, at);
      else if (code === CLOSE_LIST || code === CLOSE_OBJECT) levels.pop();
      else if (code === OPEN_LIST || code === OPEN_OBJECT) {
        levels.push({ start: at, isList: code === OPEN_LIST, memberStart: at + 1 });
        this.containers++;
      } else if (code === COMMA && levels.length > 0) {
        levels[levels.length - 1]!.memberStart = at + 1;
        if (at < earliest) continue;
        this.at = at + 1;
        return { at, levels: levels.map((level) => ({ ...level })) };
      }
    }
    return undefined;
  }
}

async function findCuts(text: string, pace: Pace, rules: PieceRules): Promise<Cut[]> {
  const { pieceLength = PIECE_LENGTH, mostContainers = Infinity } = rules;
  const cutter = new Cutter(text);
  const cuts: Cut[] = [];
  for (;;) {
    const cut = cutter.next(pieceLength);
    if (cutter.containers > mostContainers) {
      const limit = mostContainers.toLocaleString('en');
      throw new Problem(413, `The JSON is past the limit of ${limit} lists and objects`);
    }
    if (!cut) return cuts;
    cuts.push(cut);
    await pace();
  }
}

const opening = ({ levels }: Cut) =>
  `${levels.map(({ isList }) => (isList ? '[' : `{"${CONTINUED}":`)).join('')}0`;

function closing({ levels }: Cut): string {
  const brackets = levels.map(({ isList }) => (isList ? ']' : '}')).reverse();
  return `,${levels.at(-1)!.isList ? '' : `"${FOLLOWING}":`}0${brackets.join('')}`;
}

/** The text between two cuts, made whole by opening and closing the levels around it. */
function parsePiece(text: string, from: Cut | undefined, to: Cut | undefined, { parse }: PieceRules): Json {
  const before = from ? opening(from) : '';
  const piece = before + text.slice(from?.at, to?.at) + (to ? closing(to) : '');
  try {
    return parse(piece);
  } catch (error) {
    const { message, line, column } = (error instanceof Problem && error.issues[0]) || {};
    if (!message || !line || !column) throw error;
    const offset = (from?.at ?? 0) + offsetAt(piece, line, column) - before.length;
    throw refusalAt(text, Math.min(offset, to ? to.at + 1 : Infinity), message);
  }
}

/** Adds a piece's members to the containers that it continues. Gives a key that was there already, if any. */
function merge(open: Container[], piece: Json): string | undefined {
  let repeated: string | undefined;
  for (const container of open) {
    if (Array.isArray(container)) {
      const items = piece as Json[];
      for (let index = 1; index < items.length; index++) container.push(items[index]!);
      piece = items[0]!;
      continue;
    }
    const members = piece as JsonObject;
    for (const key of Object.keys(members)) {
      if (key === CONTINUED) continue;
      if (Object.hasOwn(container, key)) repeated ??= key;
      setKey(container, key, members[key]!);
    }
    piece = members[CONTINUED]!;
  }
  return repeated;
}

function latestKey({ memberStart }: Level, text: string): string {
  const quote = text.indexOf('"', memberStart);
  return JSON.parse(text.slice(quote, endOfString(text, quote) + 1)) as string;
}

/** The containers that are open at `cut`, without the member that `closing` made up. */
function openAt({ levels }: Cut, root: Json, text: string): Container[] {
  const open = [root as Container];
  for (let depth = 1; depth < levels.length; depth++) {
    const outer = open[depth - 1]!;
    const member = Array.isArray(outer) ? outer.at(-1) : outer[latestKey(levels[depth - 1]!, text)];
    open.push(member as Container);
  }
  const innermost = open.at(-1)!;
  if (Array.isArray(innermost)) innermost.pop();
  else delete innermost[FOLLOWING];
  return open;
}

/** Gives what `rules.parse` would, or throws what it would, but lets other work run between pieces of a long text. */
export async function parseInPieces(source: string, pace: Pace, rules: PieceRules): Promise<Json> {
  const text = source.replace(/^\uFEFF/, '');
  const cuts = await findCuts(text, pace, rules);
  const root = parsePiece(text, undefined, cuts[0], rules);
  for (const [index, cut] of cuts.entries()) {
    await pace();
    const repeated = merge(openAt(cut, root, text), parsePiece(text, cut, cuts[index + 1], rules));
    if (repeated === undefined || !rules.refusesRepeats) continue;
    const place = Math.max(cut.at, text.indexOf(JSON.stringify(repeated), cut.at));
    throw refusalAt(text, place + 1, `Not valid JSON: Duplicate key '${repeated}'`);
  }
  return root;
}
