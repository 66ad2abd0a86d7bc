import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Authenticator } from '@/lib/features/access';
import { asProblem } from '@/lib/features/problems';
import { content, Reply } from '@/lib/features/reply';
import { send } from '../http/send';
import type { Render } from './open-console';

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

/** Stands in front of the console's pages, which hold no data themselves. The result never rejects. */
export function guardPages(render: Render, authenticator: Authenticator, log: Logger, dev: boolean): Render {
  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, search } = URL.parse(request.url ?? '', 'http://console') ?? {
      pathname: '/',
      search: '',
    };
    const isOpen = OPEN.test(pathname) || (dev && /^\/(_next\/|__nextjs)/.test(pathname));
    if (!isOpen && !(await authenticator.identify(response))) {
      const next = pathname + search;
      const location = next === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(next)}`;
      return send(response, new Reply(303, { location }));
    }
    const nonce = randomBytes(16).toString('base64');
    const headers = pageHeaders(nonce, dev, authenticator.url);
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    // Next takes the nonce for its own scripts from the request's policy; the layout reads `x-nonce`.
    request.headers['content-security-policy'] = headers['content-security-policy'];
    request.headers['x-nonce'] = nonce;
    request.headers['x-demo'] = String(authenticator.config.isDemo);
    await render(request, response);
  }

  return (request, response) =>
    serve(request, response).catch((err: unknown) => {
      log.error({ err }, 'page failed');
      if (response.headersSent) return void response.destroy();
      const { status, message } = asProblem(err);
      return send(response, content(message, 'text/plain; charset=utf-8', { status }));
    });
}
