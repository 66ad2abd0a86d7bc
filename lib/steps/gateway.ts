import { callOnce } from './call-once';
import { callConfig, compileCall, type CallConfig } from './http/compile-call';
import type { StepType } from './step';

export const gateway: StepType<CallConfig> = {
  config: callConfig,
  compile: (config, compiler) => callOnce(compileCall(config, compiler)),
};
