import { refusalAt } from './text-position';

/** These would make JSON look like another format, and the error would then be about that one. */
export function refusePreamble(text: string): void {
  const [found, mark = ''] = /^\s*(```|\/\/|\/\*)/.exec(text) ?? [];
  if (!found) return;
  const what = mark === '```' ? 'a Markdown code fence' : 'a comment';
  throw refusalAt(text, found.length - mark.length, `The file begins with ${what}; remove it`);
}
