import { callConfig, compileCall, type CallConfig } from '@/lib/http/compile-call';
import { callOnce } from './shared/call-once';
import type { StepType } from './step';

export const gateway: StepType<CallConfig> = {
  config: callConfig,
  compile: (config, compiler) => callOnce(compileCall(config, compiler)),
};
