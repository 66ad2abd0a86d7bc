import { onePage } from '@/lib/contracts/route';
import * as routes from '@/lib/contracts/secrets';
import { handle } from '@/lib/features/endpoint';
import { listSecrets, listVariables, removeNamedValue, setNamedValue } from './named-values';

export const secretRoutes = [
  handle(routes.listSecrets, async ({ context }) => onePage(await listSecrets(context))),
  handle(routes.setSecret, ({ context, params, body, actor }) =>
    setNamedValue(context, 'secret', params.name, body.value, actor),
  ),
  handle(routes.deleteSecret, ({ context, params, actor }) =>
    removeNamedValue(context, 'secret', params.name, actor),
  ),

  handle(routes.listVariables, async ({ context }) => onePage(await listVariables(context))),
  handle(routes.setVariable, ({ context, params, body, actor }) =>
    setNamedValue(context, 'variable', params.name, body.value, actor),
  ),
  handle(routes.deleteVariable, ({ context, params, actor }) =>
    removeNamedValue(context, 'variable', params.name, actor),
  ),
];
