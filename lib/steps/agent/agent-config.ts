import { z } from 'zod';
import { json } from '@/lib/contracts/route';
import { callConfig } from '@/lib/http/call-config';

const toolConfig = callConfig.extend({ description: z.string().optional(), parameters: json.optional() });
export type ToolConfig = z.infer<typeof toolConfig>;

/** `options` may not set these, because Seawall needs them to replay a conversation. */
const OWN_FIELDS = ['model', 'messages', 'system', 'tools', 'stream'];

export const agentConfig = callConfig
  .pick({ headers: true, timeoutMs: true, maxAutoRetries: true, destination: true })
  .extend({
    provider: z.enum(['openai', 'anthropic']),
    baseUrl: z.string().min(1).optional(),
    apiKey: z.string().min(1).optional(),
    model: z.string().min(1),
    system: z.string().optional(),
    prompt: z.string().min(1),
    outputSchema: json.optional(),
    tools: z
      .record(z.string().regex(/^[\w-]{1,64}$/, 'must be up to 64 letters, digits, _ and -'), toolConfig)
      .optional(),
    maxTurns: z.int().min(1).max(100).optional(),
    maxTokens: z.int().min(1).optional(),
    options: z
      .record(z.string(), json)
      .refine(
        (options) => !OWN_FIELDS.some((field) => field in options),
        `cannot set ${OWN_FIELDS.join(', ')}`,
      )
      .optional(),
  });
export type AgentConfig = z.infer<typeof agentConfig>;
