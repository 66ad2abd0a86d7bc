import type { CallResponse } from '@/lib/core/call';
import { type Json, type JsonObject, memberOf, stringifyJson } from '@/lib/core/json';
import { compileSchema } from '@/lib/core/json-schema';
import { Problem, type Issue } from '@/lib/core/problem';
import { shortenBody } from '@/lib/http/send';
import type { Decision, StepType, StepView } from '../step';
import { agentConfig, type AgentConfig } from './agent-config';
import { anthropic } from './anthropic';
import { jsonIn } from './final-value';
import { compileModelCall } from './model-call';
import { openai } from './openai';
import type { ToolResult } from './provider';
import { compileTool, useTool } from './tools';

const PROVIDERS = { openai, anthropic };
const DEFAULT_MAX_TURNS = 10;
const OUTPUT = { defaults: { text: 'text', usage: { inputTokens: 0, outputTokens: 0, turns: 1 } } };

/** Fails the step and forgets this answer, so that a Retry asks for this turn again and keeps those before it. */
function failTurn(turn: string, { status, body }: CallResponse, problem: string): Decision {
  const failure = { kind: 'bad_response', effect: 'none', message: `The model ${problem}` } as const;
  return { type: 'fail', forget: turn, failure: { ...failure, httpStatus: status, body: shortenBody(body) } };
}

function valueOf(text: string, check: ((value: Json) => Issue[]) | undefined): ReturnType<typeof jsonIn> {
  if (!check) return { value: null };
  const found = jsonIn(text);
  const issues = 'value' in found ? check(found.value) : [];
  if (issues.length === 0) return found;
  return { problem: `gave JSON that does not match outputSchema: ${Problem.of(issues).message}` };
}

/** The offset at which the body's list of messages ends, found by comparing it with a body that has no messages. */
function endOfMessages(body = '', withoutMessages = ''): number | undefined {
  const list = '"messages":[';
  const start = withoutMessages.indexOf(`${list}]`);
  return start < 0 ? undefined : body.length - (withoutMessages.length - start - list.length);
}

function figures(calls: string[], output: Json): Record<string, number> {
  // Each call is named after its turn: `turn 2`, or `turn 2 tool 1 lookup`.
  const turns = Number(calls.at(-1)?.split(' ')[1]);
  const tokens = (label: string, field: string) => {
    const count = memberOf(memberOf(output, 'usage'), field);
    return typeof count === 'number' && { [label]: count };
  };
  return {
    Turns: turns,
    'Tool calls': calls.length - turns,
    ...tokens('Input tokens', 'inputTokens'),
    ...tokens('Output tokens', 'outputTokens'),
  };
}

export const agent: StepType<AgentConfig> = {
  config: agentConfig,
  lazySettings: ['tools'],
  figures,
  compile(config, compiler) {
    const { outputSchema, maxAutoRetries, maxTokens, maxTurns = DEFAULT_MAX_TURNS } = config;
    const provider = PROVIDERS[config.provider];
    const modelCall = compileModelCall(config, provider, compiler);
    const tools = Object.entries(config.tools ?? {}).map(([name, tool]) =>
      compileTool(name, { maxAutoRetries, ...tool }, compiler.at('tools', name)),
    );
    const model = compiler.at('model').text(config.model);
    const system = compiler.at('system').text(config.system ?? '');
    const prompt = compiler.at('prompt').text(config.prompt);
    const options = compiler.at('options').value(config.options ?? {});
    const check =
      outputSchema === undefined ? undefined : compileSchema(outputSchema, compiler.at('outputSchema'));
    // The schema goes into the prompt, because servers differ in which schemas their structured output takes.
    const format =
      check &&
      `Give your final answer as one JSON value and nothing else. It must match this JSON Schema:\n${stringifyJson(outputSchema)}`;

    function ask(name: string, messages: Json[], { scope, secrets }: StepView): Decision {
      const instructions = [system(scope), format].filter(Boolean).join('\n\n');
      const request = provider.request({
        model: model(scope),
        system: instructions,
        messages,
        tools,
        maxTokens,
      });
      const args = { ...request, ...(options(scope) as JsonObject) };
      const prepare = (body: Json) => modelCall.prepare({ ...scope, args: body }, secrets);
      const call = prepare(args);
      const growsAt = endOfMessages(call.shown.body, prepare({ ...args, messages: [] }).shown.body);
      return { type: 'call', name, call: { ...call, growsAt } };
    }

    function next(step: StepView): Decision {
      const messages: Json[] = [{ role: 'user', content: prompt(step.scope) }];
      const usage = { inputTokens: 0, outputTokens: 0, turns: 0 };
      let hasCalledTool = false;
      for (;;) {
        const name = `turn ${++usage.turns}`;
        const answer = step.answerTo(name);
        if (!answer) return ask(name, messages, step);

        const turn = provider.readTurn(answer.body);
        if (!turn) return failTurn(name, answer, `did not answer in the form of the ${config.provider} API`);
        if (turn.problem) return failTurn(name, answer, turn.problem);
        usage.inputTokens += turn.inputTokens;
        usage.outputTokens += turn.outputTokens;

        if (turn.toolRequests.length === 0) {
          // A model that did its work through tools may have nothing to add.
          if (!hasCalledTool && !turn.text.trim()) return failTurn(name, answer, 'gave an empty answer');
          const found = valueOf(turn.text, check);
          if ('problem' in found) return failTurn(name, answer, found.problem);
          return { type: 'done', output: { text: turn.text, value: found.value, usage } };
        }
        if (usage.turns === maxTurns) {
          return failTurn(name, answer, `still asked for tools at the limit of ${maxTurns} turns (maxTurns)`);
        }

        const results: ToolResult[] = [];
        for (const [index, request] of turn.toolRequests.entries()) {
          const callName = `${name} tool ${index + 1} ${request.name}`;
          const used = useTool(tools, request, callName, step);
          if ('send' in used) return { type: 'call', name: callName, call: used };
          hasCalledTool ||= step.answerTo(callName) !== undefined;
          results.push(used);
        }
        messages.push(turn.message, ...provider.resultMessages(results));
      }
    }

    const toolCalls = tools.map(({ name, call }) => ({ ...call, name, mostTimes: Infinity }));
    return { next, calls: [{ ...modelCall, mostTimes: maxTurns }, ...toolCalls], output: OUTPUT };
  },
};
