import { setFlagsFromString } from 'node:v8';

/** All are read only when V8 collects or compiles, so they can be set while it runs. */
export function tuneRuntime(): void {
  // After a burst in which runs wait their turn, V8 would allocate their state in the old generation from then on.
  // There it keeps alive each young object that it points to, and a young collection takes twice as long.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // With the default of 920 one compilation can take 15 ms, and on few cores a run waits behind it. Throughput is equal.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
  // Commits are few while they are large, so by default their code is still being compiled long after the rest.
  // Later versions of Node have no such flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=8000');
}
