import type { Compiler } from '@/lib/core/expression/compiler';
import type { CompiledCall } from '../step';
import { assembleCall } from './assemble-call';
import { callConfig, KEY_HEADER, policyOf, type CallConfig } from './call-config';
import { compileBody, compileHeaders } from './request-parts';
import { compileUrl } from './url-template';

export { callConfig, type CallConfig };

/** `compiler` stands at the call's config. */
export function compileCall(config: CallConfig, compiler: Compiler): CompiledCall {
  const sent = compiler.allowing('secrets');
  const method = config.method ?? 'GET';
  const hasKey = method === 'POST' || method === 'PATCH';
  return assembleCall({
    method,
    policy: policyOf(config),
    target: compileUrl(config.url, config.allowDynamicHost ?? false, sent.at('url')),
    query: config.query && sent.at('query').value(config.query),
    headers: compileHeaders(config.headers ?? {}, sent.at('headers')),
    body: compileBody(config, sent),
    keyHeader: config.idempotencyHeader ?? (hasKey ? KEY_HEADER : undefined),
    acceptStatus: config.acceptStatus,
    destination: config.destination,
  });
}
