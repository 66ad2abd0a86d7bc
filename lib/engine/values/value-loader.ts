import { ByteBudget } from '@/lib/core/byte-budget';
import type { Json } from '@/lib/core/json';
import type { LargeValue } from '@/lib/core/large-value';
import { MIB } from '@/lib/core/limits';
import type { Sql } from '@/lib/db/database';
import type { ActiveRun } from '../runs/active-run';
import { loadValues } from './load-values';

const CACHE_BYTES = 16 * MIB;
const LARGEST_CACHED = CACHE_BYTES / 4;

/** Reads large values back for one worker's steps, and bounds how many bytes of them are in memory at once. */
export class ValueLoader {
  /** Values count against this from before they are read until their step has decided. */
  readonly budget = new ByteBudget({ medium: 16 * MIB, large: 64 * MIB });
  /** Least recently used first. Keyed by the object, since only the vault that opened a value knows what it hides. */
  private readonly cache = new Map<LargeValue, Json>();
  private cachedBytes = 0;

  constructor(private readonly sql: Sql) {}

  /** A value that was just made is often read by a step soon after. */
  remember(value: LargeValue, content: Json): void {
    if (value.bytes > LARGEST_CACHED) return;
    if (!this.cache.delete(value)) this.cachedBytes += value.bytes;
    this.cache.set(value, content);
    for (const oldest of this.cache.keys()) {
      if (this.cachedBytes <= CACHE_BYTES) break;
      this.cache.delete(oldest);
      this.cachedBytes -= oldest.bytes;
    }
  }

  async load(
    { id: runId, vault, workflow }: ActiveRun,
    values: LargeValue[],
  ): Promise<Map<LargeValue, Json>> {
    const contents = new Map<LargeValue, Json>();
    for (const value of values) if (this.cache.has(value)) contents.set(value, this.cache.get(value)!);
    const missing = values.filter((value) => !contents.has(value));
    for (const entry of await loadValues({ sql: this.sql, runId, vault, workflow }, missing))
      contents.set(...entry);
    for (const [value, content] of contents) this.remember(value, content);
    return contents;
  }
}
