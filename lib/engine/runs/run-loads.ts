import type { Reservation } from '@/lib/core/byte-budget';
import { clock } from '@/lib/core/clock';
import { bytesOf, type LargeValue } from '@/lib/core/large-value';
import { Problem } from '@/lib/core/problem';
import type { ActiveRun, RunHost } from './active-run';

const RETRY_MS = 1000;

/** Reads large values back for one run's steps. Each step's values hold room until the step has used them. */
export class RunLoads {
  private readonly waiting = new Set<Reservation>();
  /** By step. */
  private readonly loaded = new Map<string, Reservation>();

  constructor(
    private readonly run: ActiveRun,
    private readonly host: RunHost,
  ) {}

  /** A database error must not fail the run. The step then gets no values, and asks for them again. */
  async load(step: string, values: LargeValue[]): Promise<void> {
    const { run, host } = this;
    const { machine } = run;
    const room = host.loader.budget.reserve(run.workflow);
    machine.begin(step);
    try {
      this.waiting.add(room);
      const hasRoom = await room.grow(bytesOf(values));
      this.waiting.delete(room);
      const contents = hasRoom && !run.released ? await host.loader.load(run, values) : new Map();
      if (run.released) return room.release();
      this.loaded.set(step, room);
      machine.values.finishLoad(step, contents);
    } catch (error) {
      room.release();
      if (error instanceof Problem) {
        machine.values.failLoad(step, error.message);
      } else {
        host.services.log.warn({ err: error, run: run.id, step }, 'A step could not read its values back');
        await clock.sleep(RETRY_MS);
        machine.values.finishLoad(step, new Map());
      }
    }
    run.receive([]);
  }

  /** Call after each advance. A step keeps its room if it waits for a commit, or if the advance paused before it. */
  releaseUsed(isPaused: boolean): void {
    const { machine } = this.run;
    for (const [step, room] of this.loaded) {
      const want = machine.wants.get(step);
      if (want ? want.type === 'save' : isPaused && machine.values.readerIfAny(step)) continue;
      this.loaded.delete(step);
      room.release();
    }
  }

  /** Ends every wait for room. Those steps get no values, and the machine asks them again. */
  stopWaiting(): void {
    for (const room of this.waiting) room.release();
  }

  close(): void {
    this.stopWaiting();
    for (const room of this.loaded.values()) room.release();
  }
}
