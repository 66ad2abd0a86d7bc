import { z } from 'zod';
import type { Json, JsonObject } from '@/lib/core/json';
import { parseShape } from '@/lib/core/validation/validate';
import { refused, stoppedFor, TRUNCATED, type Provider } from './provider';

/** The API has no default of its own. */
const DEFAULT_MAX_TOKENS = 4096;

const tokens = z.number().nullish();
const block = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.custom<Json>().optional(),
});
const message = z.object({
  content: z.array(block),
  stop_reason: z.string().nullish(),
  usage: z
    .object({
      input_tokens: tokens,
      cache_creation_input_tokens: tokens,
      cache_read_input_tokens: tokens,
      output_tokens: tokens,
    })
    .nullish(),
});

function problemOf(reason: string, text: string): string | undefined {
  if (reason === 'refusal') return refused(text);
  if (reason === 'max_tokens') return TRUNCATED;
  if (reason === 'model_context_window_exceeded') return 'was truncated: its context window is full';
  return ['end_turn', 'stop_sequence', 'tool_use'].includes(reason) ? undefined : stoppedFor(reason);
}

/** The Messages API. */
export const anthropic: Provider = {
  defaultBaseUrl: 'https://api.anthropic.com',
  endpointAfter: (path) =>
    path.endsWith('/messages') ? '' : path.endsWith('/v1') ? '/messages' : '/v1/messages',
  headers: { 'anthropic-version': '2023-06-01' },
  keyHeader: { name: 'x-api-key', prefix: '' },

  request({ model, system, messages, tools, maxTokens = DEFAULT_MAX_TOKENS }) {
    const request: JsonObject = { model, max_tokens: maxTokens, ...(system && { system }), messages };
    if (tools.length) {
      request.tools = tools.map(({ name, description, parameters }) => ({
        name,
        ...(description && { description }),
        input_schema: parameters,
      }));
    }
    return request;
  },

  readTurn(body) {
    const { data } = parseShape(message, body);
    if (!data) return undefined;
    const { content, usage } = data;
    const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
    return {
      // The content is kept whole, because thinking blocks must be sent back unchanged.
      message: { role: 'assistant', content: content as Json },
      text,
      toolRequests: content
        .filter(({ type }) => type === 'tool_use')
        .map(({ id = '', name = '', input = {} }) => ({ id, name, args: input })),
      problem: problemOf(data.stop_reason ?? 'end_turn', text),
      inputTokens:
        (usage?.input_tokens ?? 0) +
        (usage?.cache_creation_input_tokens ?? 0) +
        (usage?.cache_read_input_tokens ?? 0),
      outputTokens: usage?.output_tokens ?? 0,
    };
  },

  resultMessages: (results) => [
    {
      role: 'user',
      content: results.map(({ id, content, isError }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content,
        is_error: isError,
      })),
    },
  ],
};
