import { z } from 'zod';
import { parseUserJson, type Json, type JsonObject } from '@/lib/core/json';
import { parseShape } from '@/lib/core/validation/validate';
import { refused, stoppedFor, TRUNCATED, type Provider } from './provider';

const toolCall = z.looseObject({
  id: z.string(),
  function: z.looseObject({ name: z.string(), arguments: z.custom<Json>().optional() }),
});
const choice = z.object({
  finish_reason: z.string().nullish(),
  message: z.object({
    content: z.string().nullish(),
    refusal: z.string().nullish(),
    tool_calls: z.array(toolCall).nullish(),
  }),
});
const completion = z.object({
  choices: z.tuple([choice], z.unknown()),
  usage: z.object({ prompt_tokens: z.number().nullish(), completion_tokens: z.number().nullish() }).nullish(),
});

function problemOf({ finish_reason: reason, message }: z.infer<typeof choice>): string | undefined {
  if (message.refusal) return refused(message.refusal);
  if (reason === 'content_filter') return refused("the provider's content filter stopped it");
  if (reason === 'length') return TRUNCATED;
  return !reason || reason === 'stop' || reason === 'tool_calls' ? undefined : stoppedFor(reason);
}

function parseArguments(written: Json | undefined): Json | undefined {
  if (!written) return {};
  try {
    return typeof written === 'string' ? parseUserJson(written) : written;
  } catch {
    return undefined;
  }
}

/** The Chat Completions API, which most other vendors and local servers also speak. */
export const openai: Provider = {
  defaultBaseUrl: 'https://api.openai.com/v1',
  endpointAfter: (path) => (path.endsWith('/chat/completions') ? '' : '/chat/completions'),
  headers: {},
  keyHeader: { name: 'Authorization', prefix: 'Bearer ' },

  request({ model, system, messages, tools, maxTokens }) {
    const request: JsonObject = {
      model,
      messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
    };
    if (maxTokens) request.max_completion_tokens = maxTokens;
    if (tools.length) {
      request.tools = tools.map(({ name, description, parameters }) => ({
        type: 'function',
        function: { name, ...(description && { description }), parameters },
      }));
    }
    return request;
  },

  readTurn(body) {
    const { data } = parseShape(completion, body);
    if (!data) return undefined;
    const [first] = data.choices;
    const { content = null, tool_calls: calls } = first.message;
    return {
      message: { role: 'assistant', content, tool_calls: (calls ?? []) as Json },
      text: content ?? '',
      toolRequests: (calls ?? []).map(({ id, function: { name, arguments: written } }) => ({
        id,
        name,
        args: parseArguments(written),
      })),
      problem: problemOf(first),
      inputTokens: data.usage?.prompt_tokens ?? 0,
      outputTokens: data.usage?.completion_tokens ?? 0,
    };
  },

  resultMessages: (results) =>
    results.map(({ id, content }) => ({ role: 'tool', tool_call_id: id, content })),
};
