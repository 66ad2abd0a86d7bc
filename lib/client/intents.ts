import { v4 as randomKey } from 'uuid';
import { Problem } from '@/lib/core/problem';

/** After these statuses the key is kept: there was no answer, the key was not looked at, or the change is in doubt. */
const UNSETTLED_STATUSES = [0, 401, 403, 429, 500, 503];

interface Intent {
  key: string;
  underWay?: Promise<unknown>;
}

/**
 * Gives each change that the user means one idempotency key. Asking for the very same change is the same intent until
 * Seawall has said how it ended. It outlives the form, which may be closed and opened again in between.
 */
export class Intents {
  private readonly unsettled = new Map<string, Intent>();

  /** `request` spells out the whole request. A second press shares the outcome of one that is under way. */
  carryOut<Answer>(request: string, send: (key: string) => Promise<Answer>): Promise<Answer> {
    // Not `crypto.randomUUID`, which browsers withhold from a page served over plain HTTP.
    const intent = this.unsettled.get(request) ?? { key: randomKey() };
    this.unsettled.set(request, intent);
    intent.underWay ??= this.attempt(request, intent, send).finally(() => (intent.underWay = undefined));
    return intent.underWay as Promise<Answer>;
  }

  private async attempt<Answer>(request: string, { key }: Intent, send: (key: string) => Promise<Answer>) {
    try {
      const answer = await send(key);
      this.unsettled.delete(request);
      // Older unsettled intents are dropped too. After a Pause whose answer was lost and a Resume, a Pause is a new one.
      for (const [other, { underWay }] of this.unsettled) if (!underWay) this.unsettled.delete(other);
      return answer;
    } catch (error) {
      if (error instanceof Problem && !UNSETTLED_STATUSES.includes(error.status))
        this.unsettled.delete(request);
      throw error;
    }
  }
}
