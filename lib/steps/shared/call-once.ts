import { ONLY_CALL } from '@/lib/core/call';
import type { CompiledCall } from '@/lib/http/prepared-call';
import type { CompiledStep } from '../step';

/** A step that is one call, and whose output is the answer. */
export function callOnce(call: CompiledCall): CompiledStep {
  return {
    calls: [call],
    next(step) {
      const response = step.answerTo(ONLY_CALL);
      if (response) return { type: 'done', output: response };
      return { type: 'call', name: ONLY_CALL, call: call.prepare(step.scope, step.secrets) };
    },
  };
}
