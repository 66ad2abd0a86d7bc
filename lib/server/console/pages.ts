import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Authenticator } from '@/lib/features/access';
import { asProblem } from '@/lib/features/problems';
import { content, Reply } from '@/lib/features/reply';
import type { ServerRequest } from '@/lib/features/server-request';
import type { Handlers, Render } from '../http/listener';
import { send } from '../http/send';

const OPEN = /^\/(sign-in|set-up|set-password|icon\.svg|favicon\.ico|_next\/static\/.+)$/;

function pageHeaders(nonce: string, dev: boolean, url: string) {
  return {
    'content-security-policy': [
      "default-src 'self'",
      `script-src 'self' 'nonce-${nonce}'${dev ? " 'unsafe-eval'" : ''}`,
      // The editor, the charts and the dialogs set styles as they run.
      "style-src 'self' 'unsafe-inline'",
      "img-src 'self' data:",
      "object-src 'none'",
      "base-uri 'none'",
      "form-action 'self'",
      "frame-ancestors 'none'",
    ].join('; '),
    'x-content-type-options': 'nosniff',
    'x-frame-options': 'DENY',
    'referrer-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    ...(url.startsWith('https:') && { 'strict-transport-security': 'max-age=31536000' }),
  };
}

/** Sends strangers to the sign-in page, and adds security headers. The pages hold no data: they call the API. */
export function guardPages(authenticator: Authenticator, log: Logger): Handlers['page'] {
  const dev = process.env.NODE_ENV === 'development';

  async function serve(request: ServerRequest, render: Render) {
    const { pathname, search } = URL.parse(request.url, 'http://console') ?? { pathname: '/', search: '' };
    const isOpen = OPEN.test(pathname) || (dev && /^\/(_next\/|__nextjs)/.test(pathname));
    if (!isOpen && !(await authenticator.identify(request))) {
      const next = pathname + search;
      const location = next === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(next)}`;
      return send(request, new Reply(303, { location }));
    }
    const nonce = randomBytes(16).toString('base64');
    const headers = pageHeaders(nonce, dev, authenticator.url);
    // Next takes the nonce for its own scripts from the request's policy; the layout reads `x-nonce`.
    request.headers['content-security-policy'] = headers['content-security-policy'];
    request.headers['x-nonce'] = nonce;
    request.headers['x-demo'] = String(authenticator.config.isDemo);
    await render(request, { ...headers, 'set-cookie': request.renewedCookies ?? [] });
  }

  return (request, render) =>
    serve(request, render).catch((err: unknown) => {
      log.error({ err }, 'page failed');
      const { status, message } = asProblem(err);
      if (!request.status) return send(request, content(message, 'text/plain; charset=utf-8', { status }));
    });
}
