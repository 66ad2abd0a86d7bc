import { overwrites } from '@/lib/core/call';
import type { Compiler } from '@/lib/core/expression/compiler';
import { parseSensitivePath } from '@/lib/core/masking/sensitive-paths';
import { assembleCall } from './assemble-call';
import { KEY_HEADER, policyOf, type CallConfig } from './call-config';
import type { CompiledCall } from './prepared-call';
import { compileBody } from './request-body';
import { compileHeaders } from './request-parts';
import { compileUrl } from './url-template';

function checkReadOnly({ method, idempotent }: CallConfig, compiler: Compiler): void {
  if (overwrites(method) || method === 'PATCH') {
    compiler.refuse(`is for a POST that only reads, and a ${method} changes something`);
  } else if (idempotent === false) {
    compiler.refuse('says that the call can be repeated, and `idempotent: false` that it cannot');
  }
}

/** `compiler` stands at the call's config. */
export function compileCall(config: CallConfig, compiler: Compiler): CompiledCall {
  if (config.readOnly) checkReadOnly(config, compiler.at('readOnly'));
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
    sensitivePaths: config.sensitive?.map((path) => parseSensitivePath(path)!),
    acceptStatus: config.acceptStatus,
    destination: config.destination,
  });
}
