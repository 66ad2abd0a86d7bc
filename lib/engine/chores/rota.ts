import { findWorkSigns } from '@/lib/db/engine/work-signs';
import type { Context } from '@/lib/operations/context';
import { Loop } from '../loop';
import type { Chore } from './chore';

const LOOK_EVERY_MS = 500;
const WITHOUT_SIGN_MS = 30_000;

/** Gives chores their turns, and keeps an idle worker idle. */
export class Rota {
  private readonly loops: Map<Chore, Loop>;
  private readonly lookout: Loop;

  constructor(context: Context, chores: Chore[]) {
    const { db, log } = context;
    const unfinished = new Set<Chore>();
    const loopOf = (chore: Chore) =>
      new Loop(chore.name, chore.sign ? WITHOUT_SIGN_MS : chore.everyMs, log, async () => {
        unfinished.delete(chore);
        if ((await chore.run(context)) === true) unfinished.add(chore);
      });
    this.loops = new Map(chores.map((chore) => [chore, loopOf(chore)]));
    this.lookout = new Loop('rota', LOOK_EVERY_MS, log, async () => {
      const signs = await findWorkSigns(db.engine);
      for (const [chore, loop] of this.loops) {
        const hasWork = unfinished.has(chore) || (chore.sign && signs.includes(chore.sign));
        if (hasWork && loop.restedMs > chore.everyMs - LOOK_EVERY_MS / 2) loop.runSoon();
      }
    });
  }

  start(): void {
    for (const loop of [this.lookout, ...this.loops.values()]) loop.runSoon();
  }

  runSoon(name: string): void {
    for (const [chore, loop] of this.loops) if (chore.name === name) loop.runSoon();
  }

  /** Whether the chore of this name gets no turns, or makes nothing of them. */
  isStuck(name: string): boolean {
    return (
      this.lookout.isStuck || [...this.loops].some(([chore, loop]) => chore.name === name && loop.isStuck)
    );
  }

  async stop(): Promise<void> {
    await Promise.all([this.lookout, ...this.loops.values()].map((loop) => loop.stop()));
  }
}
