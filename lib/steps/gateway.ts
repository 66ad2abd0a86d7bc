import { callConfig, compileCall, type CallConfig } from './http/compile-call';
import type { StepType } from './step';

const CALL = 'request';

export const gateway: StepType<CallConfig> = {
  config: callConfig,
  compile(config, compiler) {
    const call = compileCall(config, compiler);
    return {
      calls: [call],
      next(step) {
        const response = step.answerTo(CALL);
        if (response) return { type: 'done', output: response };
        return { type: 'call', name: CALL, call: call.prepare(step.scope, step.secrets) };
      },
    };
  },
};
