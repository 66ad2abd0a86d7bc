import { refusalAt } from './text-position';

/** Refuses a leading code fence or comment. Either makes JSON look like YAML or CSV, and the error would mislead. */
export function refusePreamble(text: string): void {
  const [found, mark = ''] = /^\s*(```|\/\/|\/\*)/.exec(text) ?? [];
  if (!found) return;
  const what = mark === '```' ? 'a Markdown code fence' : 'a comment';
  throw refusalAt(text, found.length - mark.length, `The file begins with ${what}; remove it`);
}
