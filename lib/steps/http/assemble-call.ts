import type { CallPolicy, ShownRequest } from '@/lib/core/call';
import { ExpressionError, type Scope } from '@/lib/core/expression/compiler';
import { toText } from '@/lib/core/expression/value';
import type { Json } from '@/lib/core/json';
import type { CompiledCall, PreparedCall } from '../step';
import { readableMasks, SecretUse } from './secret-use';
import {
  encodeFields,
  headerBytes,
  Unsendable,
  type BodyTemplate,
  type Fill,
  type HeaderTemplate,
} from './request-parts';
import { send } from './send';
import type { UrlTemplate } from './url-template';

export interface CallTemplate {
  method: string;
  policy: CallPolicy;
  target: UrlTemplate;
  query?: Fill;
  headers: HeaderTemplate[];
  body?: BodyTemplate;
  /** Carries the engine's key, unless `headers` gives it a value of the definition's own. */
  keyHeader?: string;
  acceptStatus?: number[];
  destination?: string;
}

const withQuery = (url: string, query: string) =>
  query ? `${url}${url.includes('?') ? '&' : '?'}${query}` : url;

/** A query or a form sends each name and value of a list or an object by itself, not as JSON. */
const textsIn = (value: Json): string[] =>
  typeof value === 'object' && value ? Object.entries(value).flat().flatMap(textsIn) : [toText(value)];

export function assembleCall(template: CallTemplate): CompiledCall {
  const { method, policy, target, body } = template;
  const accepted = new Set(template.acceptStatus);
  const namedDestination = template.destination ?? target.secretHost;
  const tracksOrigin = target.secretHost !== undefined && policy.repeat !== 'never';

  const given = (wanted = '') =>
    template.headers.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  const ownKey = given(template.keyHeader);
  const keyHeader = ownKey ? undefined : template.keyHeader;
  const traced = !given('traceparent');
  const typeHeader = body && !given('content-type') ? { 'content-type': body.contentType } : undefined;
  const defaults = Object.entries({
    ...typeHeader,
    accept: 'application/json, */*;q=0.5',
    'user-agent': 'Seawall',
  })
    .filter(([name]) => !given(name))
    .flat();

  function prepare(scope: Scope, use: SecretUse): PreparedCall {
    const { url, shown: shownUrl } = target.fill(scope, use);
    const query = template.query?.(scope, use.onHole);
    const ownHeaders = template.headers.map((header) => [header, header.fill(scope, use.onHole)] as const);
    const content = body?.fill(scope, use.onHole);
    const mask = use.mask();

    const headers = [...defaults];
    const shown: ShownRequest = { method, url: shownUrl, headers: { ...typeHeader } };
    for (const [header, value] of ownHeaders) {
      if (header === ownKey && (value === null || value === '')) {
        throw new Unsendable(
          `headers.${header.name} is empty, so the destination could not tell a resend`,
          /^(null)?$/,
          header.name,
        );
      }
      if (value === null) continue;
      headers.push(header.name, headerBytes(header.name, use.trimSecretsIn(toText(value))));
      shown.headers[header.name] = mask.text(toText(use.shown(value)));
    }
    if (keyHeader) shown.keyHeader = keyHeader;

    let path = url.pathname + url.search;
    if (query !== undefined) {
      path = withQuery(path, encodeFields(query, 'query'));
      shown.url = withQuery(shown.url, readableMasks(encodeFields(use.shown(query), 'query')));
    }
    shown.url = mask.text(shown.url);

    let text: string | undefined;
    if (body && content !== undefined) {
      text = body.encode(content);
      const hidden = use.shown(content);
      shown.body = mask.text(hidden === content ? text : readableMasks(body.encode(hidden)));
    }

    const { origin } = url;
    const rules = { policy, accepted, mask, host: namedDestination ?? mask.text(url.host) };
    return {
      destination: namedDestination ?? mask.text(origin),
      policy,
      shown,
      secretOrigin: tracksOrigin ? origin : undefined,
      send({ key, traceparent }) {
        const all = [...headers];
        if (keyHeader) all.push(keyHeader, key);
        if (traced) all.push('traceparent', traceparent);
        return send(
          { origin, path, method, headers: all, body: text, publicOnly: target.dynamicHost },
          rules,
        );
      },
    };
  }

  /** Fills the refused part again, so that a call that goes well keeps no record of its holes. */
  function rootsBehind({ culprit, header }: Unsendable, scope: Scope): string[] {
    const roots: string[] = [];
    for (const fill of header ? [given(header)?.fill] : [template.query, body?.fill]) {
      fill?.(scope, (hole, value) => {
        const texts = header ? [toText(value)] : textsIn(value);
        if (texts.some((text) => culprit.test(text))) roots.push(...hole.roots);
      });
    }
    return roots;
  }

  return {
    method,
    policy,
    destination: (vars) => namedDestination ?? target.origin(vars),
    prepare(scope, secrets) {
      const use = new SecretUse(secrets);
      try {
        return prepare({ ...scope, secrets }, use);
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        const roots = error instanceof Unsendable ? rootsBehind(error, { ...scope, secrets }) : error.roots;
        throw new ExpressionError(use.mask().text(error.message), roots);
      }
    },
  };
}
