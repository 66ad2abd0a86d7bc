/** One thing wrong with a request, and where: `vertices.charge.config.url`, `runs[3].input`. */
export interface Issue {
  path: string;
  message: string;
  line?: number;
  column?: number;
  /** Values for `path` that would settle it. */
  choices?: string[];
}

export type Path = readonly PropertyKey[];

/** A refusal meant for the caller. The API renders it as an RFC 9457 problem. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly issues: Issue[] = [],
  ) {
    super(detail);
  }

  static of(issues: Issue[], status = 400): Problem {
    const shown = issues.slice(0, 5).map(({ path, message }) => (path ? `${path}: ${message}` : message));
    if (issues.length > shown.length) shown.push(`and ${issues.length - shown.length} more`);
    return new Problem(status, shown.join('; '), issues.slice(0, 100));
  }
}

export function formatPath(path: Path): string {
  return path
    .map((part, index) => (typeof part === 'number' ? `[${part}]` : `${index ? '.' : ''}${String(part)}`))
    .join('');
}
