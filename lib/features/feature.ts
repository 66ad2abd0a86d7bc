import type { Json } from '@/lib/core/json';
import type { BackgroundJob } from '@/lib/engine/jobs/background-job';
import type { TaskDecision } from '@/lib/steps/step';
import type { Context } from './context';
import type { Endpoint } from './endpoint';

/** What a feature adds to the product. Its `index.ts` exports this, and whatever other features may use. */
export interface Feature {
  routes?: Endpoint[];
  jobs?(context: Context): BackgroundJob[];
  /** The database work that steps of system workflows can ask for, by name. Each must be idempotent. */
  tasks?: Record<string, (context: Context, args: Json) => Promise<TaskDecision>>;
}
