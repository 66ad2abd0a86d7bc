import { RE2JS } from 're2js';
import { spend } from './cost';
import { Fault } from './value';

/** Matching takes linear time. It and the compiling are both charged to the meter. */
export function compilePattern(pattern: string): (text: string) => boolean {
  if (pattern.length > 1000) throw new Fault('the pattern is past the limit of 1000 characters');
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch {
    throw new Fault('the pattern is not valid RE2 syntax, which has no lookahead or backreference', pattern);
  }
  const size = compiled.programSize();
  spend(500 + size * 50);
  return (text) => {
    spend(10 + (text.length * size) / 16);
    return compiled.test(text);
  };
}
