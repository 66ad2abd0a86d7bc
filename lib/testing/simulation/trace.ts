import { createHash } from 'node:crypto';
import type { Timeline } from './timeline';

/** All that happened in a seed: as a digest, and as lines if somebody wants to read it. */
export class Trace {
  readonly lines: string[] = [];
  private readonly hash = createHash('sha1');

  constructor(
    private readonly timeline: Timeline,
    readonly keepsLines: boolean,
  ) {}

  note(who: string, what: string): void {
    const line = `${(this.timeline.now / 1000).toFixed(3)} ${who} ${what}`;
    this.hash.update(line);
    if (this.keepsLines) this.lines.push(line);
  }

  /** `describe` is asked only if the lines are kept. */
  noteBytes(who: string, bytes: Uint8Array, describe: () => string): void {
    this.hash.update(`${this.timeline.now} ${who}`).update(bytes);
    if (this.keepsLines) this.lines.push(`${(this.timeline.now / 1000).toFixed(3)} ${who} ${describe()}`);
  }

  digest(): string {
    return this.hash.digest('hex');
  }
}
