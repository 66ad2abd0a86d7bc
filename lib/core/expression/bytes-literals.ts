// In CEL a bytes literal holds the UTF-8 of its characters, and may be raw. cel-js keeps only the low byte of each
// character, and knows no raw bytes. It reads escapes rightly, so both kinds are spelled in escapes before it parses.

/** A comment, raw bytes, or any other quoted literal as cel-js delimits it. */
const TOKEN =
  /\/\/.*|\b[bB][rR](?:('{3}|"{3})([^]*?)\1|(['"])(.*?)\3)|(\b[bB])?('{3}|"{3}|'|")(?:\\[^]|[^\\])*?(?:\6|$)/g;

const escaped = (text: string) => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');

export function escapeBytesLiterals(source: string): string {
  return source.replace(TOKEN, (token, ...[, rawLines, , rawLine, bytesPrefix]: (string | undefined)[]) => {
    const raw = rawLines ?? rawLine;
    if (raw !== undefined) return `b'${escaped(raw)}'`;
    if (!bytesPrefix) return token;
    return token.replace(/\\[^]|(\P{ASCII}+)/gu, (part, wide?: string) => (wide ? escaped(wide) : part));
  });
}
