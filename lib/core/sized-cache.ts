/** Keeps the values that were used last, up to a total size. The newest stays even if it alone is larger. */
export class SizedCache<Value> {
  /** Least recently used first. */
  private readonly entries = new Map<string, { value: Value; size: number }>();
  private size = 0;
  private newest: string | undefined;

  constructor(private readonly mostSize: number) {}

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry && key !== this.newest) {
      this.entries.delete(key);
      this.entries.set((this.newest = key), entry);
    }
    return entry?.value;
  }

  set(key: string, value: Value, size = 1): void {
    this.delete(key);
    this.size += size;
    for (const oldest of this.entries.keys()) {
      if (this.size <= this.mostSize) break;
      this.delete(oldest);
    }
    this.entries.set((this.newest = key), { value, size });
  }

  delete(key: string): void {
    this.size -= this.entries.get(key)?.size ?? 0;
    this.entries.delete(key);
  }

  clear(): void {
    this.entries.clear();
    this.size = 0;
  }
}
