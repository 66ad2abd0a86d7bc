import { getDemo, setDemoGateway } from '@/lib/contracts/demo';
import { type Endpoint, handle } from '@/lib/features/endpoint';
import type { MockGateway } from './mock/gateway';

/** `due` is how many customers the story should end up charging. */
export function demoRoutes(gateway: MockGateway, due: number): Endpoint[] {
  function report() {
    const charges = [...gateway.ledger.values()];
    const chargedOnce = charges.filter((count) => count === 1).length;
    const customers = Math.max(due, charges.length);
    return {
      gateway: gateway.state,
      ledger: { customers, chargedOnce, chargedTwice: charges.length - chargedOnce },
    };
  }
  return [
    handle(getDemo, report),
    handle(setDemoGateway, ({ body }) => {
      gateway.state = body.gateway;
      return report();
    }),
  ];
}
