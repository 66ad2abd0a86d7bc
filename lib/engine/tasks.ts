import type { Json } from '@/lib/core/json';
import type { Context } from '@/lib/operations/context';
import { watchStage } from '@/lib/operations/deploy/look';
import type { TaskDecision } from '@/lib/steps/step';

/** The database work that system workflows can ask for. Each is idempotent; one that throws is run again. */
export const TASKS: Record<string, (context: Context, args: Json) => Promise<TaskDecision>> = {
  deploy_stage: watchStage,
};
