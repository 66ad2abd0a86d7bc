import type { Scope } from '@/lib/core/expression/compiler';
import { isoTime } from '@/lib/core/iso-time';
import type { Json, JsonObject } from '@/lib/core/json';

/** What is fixed when a run starts. */
export interface RunFacts {
  id: string;
  workflow: string;
  version: number;
  key: string | null;
  createdAt: number;
  input: Json;
  /** Only a loop's child has one. */
  item?: Json;
}

export function scopeOf(facts: RunFacts, steps: JsonObject, vars: JsonObject): Scope {
  const { id, workflow, version, key, input, item } = facts;
  const run = { id, workflow, version, key, startedAt: isoTime(facts.createdAt) };
  return { input, steps, run, vars, item };
}
