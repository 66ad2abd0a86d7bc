import { Problem } from './problem';

/** Both count from 1. */
export function positionAt(text: string, offset: number): { line: number; column: number } {
  let line = 1;
  let lineStart = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', lineStart)) {
    line++;
    lineStart = at + 1;
  }
  return { line, column: offset - lineStart + 1 };
}

export function offsetAt(text: string, line: number, column: number): number {
  let lineStart = 0;
  for (let passed = 1; passed < line; passed++) lineStart = text.indexOf('\n', lineStart) + 1;
  return lineStart + column - 1;
}

export function refusalAt(text: string, offset: number, message: string): Problem {
  const { line, column } = positionAt(text, offset);
  return new Problem(400, `${message} (line ${line}, column ${column})`, [
    { path: '', message, line, column },
  ]);
}
