import type { Scope } from '@/lib/core/expression/compiler';
import { compileTemplate } from '@/lib/core/expression/create-compiler';
import type { Reference } from '@/lib/core/expression/program';
import type { Json } from '@/lib/core/json';
import { Composite, type Deferred, type MaybeDeferred } from '@/lib/core/large-value';

/** The steps whose outputs some expressions read. `head` means that they read only `status` or `headers`. */
export type OutputReads = Map<string, 'head' | 'whole'>;

export function noteRead(reads: OutputReads, vertex: string, [field]: Reference['fields']): OutputReads {
  const isHead = (field === 'status' || field === 'headers') && reads.get(vertex) !== 'whole';
  return reads.set(vertex, isHead ? 'head' : 'whole');
}

/** The large outputs that `reads` names. An answer comes without its body if only its head is read. */
export function outputsNamed(
  reads: OutputReads | undefined,
  deferred: ReadonlyMap<string, Deferred>,
): Map<string, MaybeDeferred> {
  const named = new Map<string, MaybeDeferred>();
  for (const [name, part] of reads ?? []) {
    const output = deferred.get(name);
    if (!output) continue;
    named.set(name, (part === 'head' && output instanceof Composite && output.withoutBody) || output);
  }
  return named;
}

/** An operator's template for a step's output. Throws a Problem. */
export function compileOutputTemplate(output: Json): { fill: (scope: Scope) => Json; reads: OutputReads } {
  const reads: OutputReads = new Map();
  const fill = compileTemplate(output, 'output', (vertex, fields) => void noteRead(reads, vertex, fields));
  return { fill, reads };
}
