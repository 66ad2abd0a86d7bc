import { parse } from 'lossless-json';
import { MIB } from './limits';
import { Problem } from './problem';
import { refusalAt } from './text-position';

/** Past this the search would hold the thread for seconds. */
const MAX_SEARCHED_LENGTH = 4 * MIB;

function commonSlip(text: string, offset: number): string | undefined {
  const rest = text.slice(offset, offset + 30);
  if (/^[\]}]/.test(rest) && text.slice(0, offset).trimEnd().endsWith(','))
    return 'a comma after the last item';
  if (/^\/[/*]/.test(rest)) return 'JSON has no comments';
  const word = /^(NaN|Infinity|undefined|None|True|False)\b/.exec(rest)?.[0];
  return word && `${word} is not a JSON value`;
}

function messageOfSlowParser(text: string): string | undefined {
  try {
    parse(text, null, Number);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** V8 often leaves out the position of a fault, and never sees a repeated key, so a slower parser looks. */
export function explainFault(text: string, known: string): Problem {
  const message = (text.length <= MAX_SEARCHED_LENGTH && messageOfSlowParser(text)) || known;
  const [, cause, position] = /^(.*?)(?: encountered| in JSON)? at position (\d+)/s.exec(message) ?? [];
  if (!position) return Problem.of([{ path: '', message: `Not valid JSON: ${message}` }]);
  return refusalAt(text, Number(position), `Not valid JSON: ${commonSlip(text, Number(position)) ?? cause}`);
}
