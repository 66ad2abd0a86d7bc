import type { JsonObject } from '@/lib/core/json';
import { DECLINED_CARD, MockGateway } from './gateway';
import { type MockRoutes, ok, refuse, serve } from './serve';

/** With a leading zero, so that no invoice numbered by counting is this one. */
export const DECLINED_INVOICE = 'inv_0901';
export const NEWSLETTER_KEY = 'demo-newsletter-key-2';

const PRICES = [900, 1999, 4900, 12_000];
const DAY_TOTAL = 1_284_350;

function billingRoutes(): MockRoutes {
  const readStatements = new Set<string>();
  return {
    'GET /invoices/:id': ({ id }) => {
      const number = /^inv_(\d{1,9})$/.exec(id)?.[1];
      if (!number) return refuse(404, 'not_found', `There is no invoice ${id}. Try inv_1234`);
      const card = id === DECLINED_INVOICE ? DECLINED_CARD : `card_${number}`;
      return ok({ id, card, total: PRICES[Number(number) % PRICES.length]!, currency: 'USD' });
    },
    'GET /books/:id': ({ id }) => ok({ day: id, total: DAY_TOTAL }),
    // The bank posts a rounding adjustment late, so only a fresh read balances.
    'GET /statements/:id': ({ id }) => {
      const final = readStatements.has(id);
      readStatements.add(id);
      return ok({ day: id, total: final ? DAY_TOTAL : DAY_TOTAL - 1, final });
    },
  };
}

function mailRoutes(outbox: JsonObject[]): MockRoutes {
  const send = (message: JsonObject) => ok({ id: `msg_${outbox.push(message)}` });
  return {
    'POST /messages': ({ body }) => send(body),
    'POST /newsletters': ({ body, token }) =>
      token === NEWSLETTER_KEY
        ? send(body)
        : refuse(401, 'key_rotated', `This key was rotated. The new one is ${NEWSLETTER_KEY}`),
  };
}

/** Billing, a payment gateway and mail, each on a loopback origin of its own. */
export async function startMock({ chargesPerSecond = 40 } = {}) {
  const gateway = new MockGateway(chargesPerSecond);
  const outbox: JsonObject[] = [];
  const services = await Promise.all([
    serve(billingRoutes()),
    serve(gateway.routes),
    serve(mailRoutes(outbox)),
  ]);
  const [billing, payments, mail] = services;
  return {
    gateway,
    /** Every message that mail accepted. */
    outbox,
    urls: { billing: billing.url, payments: payments.url, mail: mail.url },
    close: async () => void (await Promise.all(services.map((service) => service.close()))),
  };
}

export type Mock = Awaited<ReturnType<typeof startMock>>;
