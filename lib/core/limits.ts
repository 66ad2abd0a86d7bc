export const MIB = 1024 * 1024;

export const LIMITS = {
  inputBytes: MIB,
  responseBytes: 8 * MIB,
  nesting: 100,
  vertices: 500,
  batchRuns: 10_000,
  batchBytes: 32 * MIB,
  loopItems: 10_000,
  /** Stops a workflow that loops over itself. */
  loopDepth: 5,
  /** Of all of one run's loops together. */
  loopOutputBytes: 32 * MIB,
  /** The large answers and outputs that one step reads at once. */
  stepReadBytes: 64 * MIB,
  /** The runs under one root, at any depth. */
  treeRuns: 2_000_000,
} as const;
