import {
  changesSomething,
  type CallPolicy,
  type CallResponse,
  type SendFailure,
  type SendResult,
} from '@/lib/core/call';
import { clock } from '@/lib/core/clock';
import { toText } from '@/lib/core/expression/value';
import type { Json } from '@/lib/core/json';
import { effectOfStatus, interruption, refusal } from './classify';
import { exchange, TOO_LARGE, type Exchange, type WireRequest } from './exchange';
import type { Mask } from './mask';
import { decompress, OVER_LIMIT, readBody, type ReadBody } from './read-body';
import { followRedirect, isRedirect } from './redirect';

/** An outage stores its error page once for each send of each run. */
const MAX_ERROR_BODY_CHARACTERS = 8_192;

interface SendRules {
  policy: CallPolicy;
  /** Statuses besides 2xx that count as success. */
  accepted: ReadonlySet<number>;
  mask: Mask;
  /** What messages call the destination. */
  host: string;
}

/** After masking, so that no secret is cut in two and missed. */
export function shortenBody(body: Json): Json {
  const text = toText(body);
  if (text.length <= MAX_ERROR_BODY_CHARACTERS) return body;
  // A slice alone would keep the whole text in memory.
  const beginning = Buffer.from(text.slice(0, MAX_ERROR_BODY_CHARACTERS)).toString();
  return `${beginning}… (${text.length - MAX_ERROR_BODY_CHARACTERS} more characters)`;
}

function judge(answer: Exchange, read: ReadBody, { policy, accepted, mask, host }: SendRules): SendResult {
  const { status, headers, error } = answer;
  if (status === 0) return interruption(error!, answer.sent ? 'unknown' : 'none', host, policy.timeoutMs);

  const isAccepted = status < 300 || accepted.has(status);
  const response: CallResponse = { status, headers, body: read.body };
  const effect = effectOfStatus(status, policy.refusedStatus);
  let failure: SendFailure | undefined;
  if (!isAccepted) failure = refusal(response, host, clock.now(), policy.refusedStatus);
  else if (read.problem) {
    const message = mask.text(`${host} answered ${status}, but its body ${read.problem}`);
    failure = { ok: false, kind: 'bad_response', effect, message, transient: false };
  } else if (error && status !== 204) {
    failure = { ...interruption(error, 'applied', host, policy.timeoutMs), effect };
    if (failure.effect === 'applied' && policy.repeat === 'never') failure.transient = false;
  }
  for (const name in headers) headers[name] = mask.text(headers[name]!);
  if (!failure) return { ok: true, response };
  return { ...failure, response: { status, headers, body: shortenBody(read.body) } };
}

async function readAnswer({ chunks, headers, error }: Exchange, mask: Mask): Promise<ReadBody> {
  if (error) return error === TOO_LARGE ? { body: null, problem: OVER_LIMIT } : { body: null };
  const raw = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
  const encoding = headers['content-encoding'];
  const bytes = encoding && raw.length ? await decompress(raw, encoding) : raw;
  if (typeof bytes === 'string') return { body: null, problem: bytes };
  return readBody(bytes, headers['content-type'] ?? '', mask);
}

/** One send, with the redirects that are safe to follow, under one deadline. */
export async function send(first: WireRequest, rules: SendRules): Promise<SendResult> {
  const { policy, accepted, mask } = rules;
  const deadline = performance.now() + policy.timeoutMs;
  let request = first;
  let carriedOut = false;

  for (let followed = 0; ; followed++) {
    const timeoutMs = followed ? Math.max(1, deadline - performance.now()) : policy.timeoutMs;
    const answer = await exchange(
      request,
      timeoutMs,
      policy.repeat === 'never' || policy.maxAutoRetries === 0,
    );
    const { status, headers } = answer;
    const location = isRedirect(status) && !accepted.has(status) ? headers.location : undefined;
    const next = location && followRedirect(request, { status, location, followed }, policy);
    if (typeof next === 'object') {
      carriedOut ||= status === 303 && changesSomething(policy, request.method);
      request = next;
      continue;
    }

    const host = request.origin === first.origin ? rules.host : `${rules.host} redirected to a host that`;
    const result = judge(answer, await readAnswer(answer, mask), followed ? { ...rules, host } : rules);
    if (result.ok) return result;
    if (next) result.message += `, a redirect that was not followed because ${next}`;
    if (!carriedOut) return result;
    const message = `${rules.host} took the request (303), but its result could not be read: ${result.message}`;
    return {
      ok: false,
      kind: 'bad_response',
      effect: 'applied',
      message,
      transient: false,
      response: result.response,
    };
  }
}
