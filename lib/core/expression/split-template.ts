import { Fault } from './value';

/** A CEL string, in which braces mean nothing, or one brace. */
const TOKEN = /[rR]'[^'\n]*'|[rR]"[^"\n]*"|('''|"""|'|")(?:\\[^]|[^\\])*?(?:\1|$)|[{}]/g;

function closingOffset(text: string, from: number): number {
  let depth = 0;
  TOKEN.lastIndex = from;
  for (let token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    if (token[0] === '{') depth++;
    else if (token[0] === '}') {
      if (depth > 0) depth--;
      else if (text[token.index + 1] === '}') return token.index;
    }
  }
  throw new Fault(
    `a {{ is never closed, or a quote inside it is not; for the braces themselves write {{ '{{' }}`,
  );
}

/** Literal text, and the source of each `{{ }}`. */
export function splitTemplate(text: string): (string | { source: string })[] {
  const parts: (string | { source: string })[] = [];
  let from = 0;
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', from)) {
    if (open > from) parts.push(text.slice(from, open));
    const close = closingOffset(text, open + 2);
    parts.push({ source: text.slice(open + 2, close).trim() });
    from = close + 2;
  }
  if (from < text.length) parts.push(text.slice(from));
  return parts;
}
