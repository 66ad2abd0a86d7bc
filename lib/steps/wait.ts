import { z } from 'zod';
import { compileSeconds, numberOrTemplate } from './setting';
import type { StepType } from './step';

const config = z.strictObject({
  signal: z.string().regex(/^\w[\w.:-]{0,99}$/, 'must be up to 100 letters, digits, _, ., : and -'),
  timeoutSeconds: numberOrTemplate.optional(),
});

export const wait: StepType<z.output<typeof config>> = {
  config,
  compile({ signal, timeoutSeconds }, compiler) {
    const timeout =
      timeoutSeconds === undefined ? null : compileSeconds(compiler, 'timeoutSeconds', timeoutSeconds);
    return {
      signal,
      next(step) {
        const deadline = timeout ? step.startedAt + timeout(step.scope) : Infinity;
        // Judged by when it arrived, so that a busy or stopped engine cannot turn an approval into a timeout.
        const received = step.signal(signal);
        if (received && received.at <= deadline)
          return { type: 'done', output: received.payload, usedSignal: signal };
        if (step.now < deadline) return { type: 'sleep', signal, until: timeout ? deadline : undefined };
        const message = `No "${signal}" signal arrived within ${(deadline - step.startedAt) / 1000} s`;
        return { type: 'fail', failure: { kind: 'timeout', effect: 'none', message } };
      },
    };
  },
};
