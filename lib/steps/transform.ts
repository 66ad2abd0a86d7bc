import { z } from 'zod';
import { json } from '@/lib/contracts/route';
import type { Json } from '@/lib/core/json';
import type { StepType } from './step';

export const transform: StepType<{ value: Json }> = {
  config: z.strictObject({ value: json }),
  compile(config, compiler) {
    const fill = compiler.at('value').value(config.value);
    return { next: ({ scope }) => ({ type: 'done', output: fill(scope) }) };
  },
};
