import { z } from 'zod';
import { route } from './route';

const demoState = z.object({
  gateway: z.enum(['down', 'up']),
  ledger: z.object({ customers: z.number(), chargedOnce: z.number(), chargedTwice: z.number() }),
});

/** Served by `seawall demo` alone. */
export const getDemo = route('GET', '/demo', {
  summary: "The mock gateway's state and ledger",
  access: 'viewer',
  response: demoState,
});

export const setDemoGateway = route('PUT', '/demo/gateway', {
  summary: 'Take the mock gateway down or bring it back',
  access: 'operator',
  body: demoState.pick({ gateway: true }),
  response: demoState,
});
