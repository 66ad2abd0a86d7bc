import type { Json, JsonObject } from '@/lib/core/json';
import type { Secrets } from '../step';

/** What is fixed when a run starts. */
export interface RunFacts {
  id: string;
  workflow: string;
  version: number;
  key: string | null;
  createdAt: number;
  input: Json;
  /** Of a loop's child. */
  item?: Json;
}

/** A new object whenever a secret or a variable changes. */
export interface Settings {
  secrets: Secrets;
  vars: JsonObject;
}
