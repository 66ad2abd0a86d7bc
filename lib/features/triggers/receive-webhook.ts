import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { Webhook, WebhookVerificationError } from 'standardwebhooks';
import { decodeBody } from '@/lib/core/charset';
import { parseUserJson, type Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Catalog } from '@/lib/engine/catalog/catalog';
import type { Context } from '@/lib/features/context';
import { startRun } from '@/lib/features/runs';

const SIGNED_HEADERS = ['webhook-id', 'webhook-timestamp', 'webhook-signature'];
const MAX_PLAIN_ID_LENGTH = 128;

interface Delivery {
  workflow: string;
  name: string;
  headers: IncomingHttpHeaders;
  raw: Buffer;
}

/** The verifier for a stored secret, or the reason why that secret cannot verify anything. */
export function verifierFor({ settings: { secrets } }: Catalog, name: string): Webhook | string {
  if (!Object.hasOwn(secrets, name)) return 'This secret is not set, so every delivery is refused';
  try {
    return new Webhook(secrets[name] ?? '');
  } catch {
    return 'This secret is not whsec_ and base64, so every delivery is refused';
  }
}

async function reasonToRefuse(
  catalog: Catalog,
  { workflow, name, headers, raw }: Delivery,
): Promise<string | undefined> {
  try {
    const trigger = (await catalog.liveGraph(workflow)).triggers.get(name);
    if (trigger?.type !== 'webhook') return 'The live version has no such webhook';
    const verifier = verifierFor(catalog, trigger.secret);
    if (typeof verifier === 'string') return verifier;
    verifier.verify(raw, headers as Record<string, string>, { jsonParse: false });
    return undefined;
  } catch (error) {
    if (error instanceof WebhookVerificationError || error instanceof Problem) return error.message;
    throw error;
  }
}

function inputOf(raw: Buffer, contentType = ''): Json {
  const text = decodeBody(raw, contentType);
  if (typeof text !== 'string') return text;
  try {
    return parseUserJson(text, { lastKeyWins: true });
  } catch (error) {
    if (text && /json/i.test(contentType)) throw error;
    return { text };
  }
}

export async function receiveWebhook(
  context: Context,
  delivery: Delivery,
): Promise<{ id: string; created: boolean }> {
  const { workflow, name, headers, raw } = delivery;
  const absent = SIGNED_HEADERS.filter((header) => !headers[header]);
  if (absent.length)
    throw new Problem(
      400,
      `A webhook is signed as Standard Webhooks says, and this lacks ${absent.join(', ')}`,
    );
  const reason = await reasonToRefuse(context.catalog, delivery);
  if (reason) {
    // Anyone can call this, so the answer must not tell which workflows exist.
    context.log.warn({ workflow, trigger: name, reason }, 'a webhook was refused');
    throw new Problem(
      401,
      'The signature is wrong, its timestamp is over five minutes off, or there is no such webhook',
    );
  }
  const id = String(headers['webhook-id']);
  const key = `webhook:${name}:${id.length > MAX_PLAIN_ID_LENGTH ? createHash('sha256').update(id).digest('hex') : id}`;
  const input = inputOf(raw, headers['content-type']);
  const { run, created } = await startRun(context, { workflow, trigger: 'webhook', key, input });
  return { id: run.id, created };
}
