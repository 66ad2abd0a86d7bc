import { clock } from '@/lib/core/clock';
import { describeWaits } from '@/lib/run/describe/describe-waits';
import type { RunMachine } from '@/lib/run/machine/run-machine';

const NONE = '[]';
const UNKNOWN = '';

/**
 * Keeps `live_run.waits` up to date for an active run. Most waits in memory are over within moments, so a wait is
 * stored only if it lasts from one `check` to the next, or if the run parks.
 */
export class StoredWaits {
  private stored: string;
  private lastSeen = NONE;
  private isDue = false;

  constructor(
    private readonly machine: RunMachine,
    hasStoredWaits = false,
  ) {
    this.stored = hasStoredWaits ? UNKNOWN : NONE;
  }

  /** Says whether a commit is needed. */
  check(): boolean {
    const waits = this.describe();
    this.isDue = waits === this.lastSeen && waits !== this.stored;
    this.lastSeen = waits;
    return this.isDue;
  }

  /** The JSON to store with a commit after which the run stays in memory, if it has changed. */
  takeChange(): string | undefined {
    if (!this.isDue && this.stored === NONE) return undefined;
    this.isDue = false;
    const waits = this.describe();
    return waits === this.stored ? undefined : (this.stored = waits);
  }

  /** The JSON to park with. It leaves out the destination, which `live_run.lane` names and a claim clears. */
  whileParked(): string {
    return JSON.stringify(
      describeWaits(this.machine, clock.now()).filter(({ kind }) => kind !== 'destination'),
    );
  }

  private describe(): string {
    return JSON.stringify(describeWaits(this.machine, clock.now()));
  }
}
