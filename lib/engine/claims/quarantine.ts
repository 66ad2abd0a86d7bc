import type { StepFailure } from '@/lib/core/failure';
import { LIMITS, MIB } from '@/lib/core/limits';
import type { StoredRun } from './load-runs';
import { QUARANTINE_AT } from './suspects';

// A run that no worker can load is quarantined: it fails without its journal being read. The journal stays as it is, so
// a Retry continues from there once the cause is removed.

const failure = (kind: StepFailure['kind'], cause: string): StepFailure => ({
  kind,
  effect: 'unknown',
  message: `It was set aside, because ${cause}`,
});

/** Why a run must be quarantined. Undefined if it can be loaded, even if it did not fit into this load. */
export function whyNotLoaded({ journalBytes, crashes }: StoredRun): StepFailure | undefined {
  if (journalBytes > LIMITS.loadBytes) {
    const [size, most] = [journalBytes, LIMITS.loadBytes].map((bytes) => Math.ceil(bytes / MIB));
    return failure('limit', `its history of ${size} MiB is past the ${most} MiB that a worker loads`);
  }
  if (crashes < QUARANTINE_AT) return undefined;
  return failure('interrupted', `${crashes} workers in a row died or froze soon after they took it`);
}

export const unreadable = (error: unknown): StepFailure =>
  failure(
    'interrupted',
    `its history cannot be read: ${error instanceof Error ? error.message : String(error)}`.slice(0, 500),
  );
