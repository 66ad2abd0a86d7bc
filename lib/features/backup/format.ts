import type { AppliedMigration } from '@/lib/db/migrate';

/**
 * A backup is lines of JSON. An array is a marker, and an object is a row of the table last named. Rows stay
 * as PostgreSQL wrote them from end to end.
 */
export type Marker =
  | [kind: 'seawall-backup', header: { takenAt: string; migrations: AppliedMigration[] }]
  | [kind: 'table', name: string]
  | [kind: 'sequence', name: string, value: string]
  | [kind: 'end'];

export const marker = (...parts: Marker) => `${JSON.stringify(parts)}\n`;

export const readMarker = (line: string) => (line.startsWith('[') ? (JSON.parse(line) as Marker) : undefined);

/** Rows travel in statements of about this size, however large each is. */
export const CHUNK_BYTES = 2 * 1024 * 1024;

export type OnProgress = (table: string, rows: number) => void;

/** Not `readline`, which on newer Nodes also breaks at U+2028. */
export async function* splitLines(chunks: AsyncIterable<string>): AsyncGenerator<string, undefined> {
  let rest = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
}
