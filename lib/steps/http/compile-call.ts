import type { ShownRequest } from '@/lib/core/call';
import { ExpressionError, type Compiler, type Scope } from '@/lib/core/expression/compiler';
import type { JsonObject } from '@/lib/core/json';
import type { CompiledCall, PreparedCall } from '../step';
import { callConfig, policyOf, type CallConfig } from './call-config';
import { SecretUse } from './mask';
import { asText, compileBody, compileHeaders, encodeFields, headerBytes } from './request-parts';
import { send } from './send';
import { compileUrl } from './url-template';

export { callConfig, type CallConfig };

const joinQuery = (url: string, query: string) =>
  query ? `${url}${url.includes('?') ? '&' : '?'}${query}` : url;

/** `compiler` stands at the call's config. */
export function compileCall(config: CallConfig, outer: Compiler): CompiledCall {
  const compiler = outer.allowing('secrets');
  const method = config.method ?? 'GET';
  const policy = policyOf(config);
  const accepted = new Set(config.acceptStatus);
  const target = compileUrl(config.url, config.allowDynamicHost ?? false, compiler.at('url'));
  const fillQuery = config.query && compiler.at('query').value(config.query);
  const fillHeaders = compileHeaders(config.headers ?? {}, compiler.at('headers'));
  const body = compileBody(config, compiler);
  const namedDestination = config.destination ?? target.secretHost;

  const given = (name: string) => Object.keys(config.headers ?? {}).find((key) => key.toLowerCase() === name);
  const contentType = given('content-type') ? undefined : body?.contentType;
  const keyName = config.idempotencyHeader ?? 'Idempotency-Key';
  const ownKey = given(keyName.toLowerCase());
  const needsKey = method === 'POST' || method === 'PATCH' || config.idempotencyHeader !== undefined;
  const keyHeader = needsKey && !ownKey ? keyName : undefined;
  const traced = !given('traceparent');
  const defaults = [
    ...(contentType ? ['content-type', contentType] : []),
    ...(given('accept') ? [] : ['accept', 'application/json, */*;q=0.5']),
    ...(given('user-agent') ? [] : ['user-agent', 'Seawall']),
  ];

  function prepare(scope: Scope, use: SecretUse): PreparedCall {
    const { url, shown: shownUrl } = target.fill(scope, use);
    const query = fillQuery?.(scope, use.onHole);
    const ownHeaders = fillHeaders(scope, use);
    const content = body?.fill(scope, use.onHole);
    const mask = use.mask();

    if (ownKey && !ownHeaders.some(([name, value]) => name === ownKey && value !== '')) {
      throw new ExpressionError(`headers.${ownKey} is empty, so the destination could not tell a resend`);
    }
    const headers = [...defaults];
    const shown: ShownRequest = {
      method,
      url: shownUrl,
      headers: contentType ? { 'content-type': contentType } : {},
    };
    for (const [name, value] of ownHeaders) {
      headers.push(name, headerBytes(name, value));
      shown.headers[name] = mask.text(asText(use.shown(value)));
    }
    let path = url.pathname + url.search;
    if (query !== undefined) {
      path = joinQuery(path, encodeFields(query, 'query'));
      shown.url = joinQuery(shown.url, readableMasks(encodeFields(use.shown(query), 'query')));
    }
    shown.url = mask.text(shown.url);
    let text: string | undefined;
    if (body && content !== undefined) {
      text = body.encode(content);
      const hidden = use.shown(content);
      shown.body = mask.text(hidden === content ? text : readableMasks(body.encode(hidden)));
    }
    if (keyHeader) shown.keyHeader = keyHeader;

    const origin = url.origin;
    const host = target.secretHost ?? mask.text(url.host);
    return {
      destination: namedDestination ?? mask.text(origin),
      policy,
      shown,
      send({ key, traceparent }) {
        const all = [...headers];
        if (keyHeader) all.push(keyHeader, key);
        if (traced) all.push('traceparent', traceparent);
        const request = { origin, path, method, headers: all, body: text, publicOnly: target.dynamicHost };
        return send(request, { policy, accepted, mask, host });
      },
    };
  }

  return {
    method,
    policy,
    destination: (vars: JsonObject) => namedDestination ?? target.origin(vars),
    prepare(scope, secrets) {
      const use = new SecretUse(secrets);
      try {
        return prepare({ ...scope, secrets }, use);
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        throw new ExpressionError(use.mask().text(error.message));
      }
    },
  };
}

function readableMasks(encoded: string): string {
  return encoded.replace(/%5Bsecret%3A([\w.-]+)%5D/g, '[secret:$1]');
}
