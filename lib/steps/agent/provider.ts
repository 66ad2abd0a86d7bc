import type { Json, JsonObject } from '@/lib/core/json';
import { shorten } from '@/lib/core/words';

export interface ToolOffer {
  name: string;
  description: string | undefined;
  parameters: Json;
}

export interface ToolRequest {
  id: string;
  name: string;
  /** Undefined when the model wrote something that is not JSON. */
  args: Json | undefined;
}

export interface ToolResult {
  id: string;
  content: string;
  isError: boolean;
}

/** One answer of a model, in a form that is the same for all providers. */
export interface Turn {
  /** The answer as a message, to be sent back in later turns. */
  message: JsonObject;
  text: string;
  toolRequests: ToolRequest[];
  /** Why the answer is of no use. It completes the sentence "The model ...". */
  problem: string | undefined;
  inputTokens: number;
  outputTokens: number;
}

export interface Conversation {
  model: string;
  system: string;
  messages: Json[];
  tools: ToolOffer[];
  maxTokens: number | undefined;
}

export interface Provider {
  defaultBaseUrl: string;
  /** What follows the path of a base URL, which has no closing slash. */
  endpointAfter(basePath: string): string;
  headers: Record<string, string>;
  keyHeader: { name: string; prefix: string };
  request(conversation: Conversation): JsonObject;
  /** Undefined for a body that is not this vendor's kind of answer. */
  readTurn(body: Json): Turn | undefined;
  resultMessages(results: ToolResult[]): Json[];
}

export const TRUNCATED = 'was truncated at its token limit. Raise `maxTokens`, or ask for less';
export const refused = (reason?: string | null) =>
  `refused to answer${reason ? `: ${shorten(reason, 200)}` : ''}`;
export const stoppedFor = (reason: string) => `stopped before it finished (${reason.slice(0, 50)})`;
