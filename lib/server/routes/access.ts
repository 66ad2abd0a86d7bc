import * as routes from '@/lib/contracts/access';
import { onePage } from '@/lib/contracts/route';
import { createPasswordLink, inviteUser } from '@/lib/operations/access/links';
import { createToken, listTokens, revokeToken } from '@/lib/operations/access/tokens';
import { changeRole, listUsers, removeUser } from '@/lib/operations/access/users';
import { handle } from '../http/handle';

export const accessRoutes = [
  handle(routes.listUsers, async ({ context }) => onePage(await listUsers(context))),
  handle(routes.inviteUser, ({ context, body, actor }) => inviteUser(context, body, actor)),
  handle(routes.changeRole, async ({ context, gate, params, body, actor }) => {
    await changeRole(context, params.id, body.role, actor);
    gate.forget();
  }),
  handle(routes.removeUser, async ({ context, gate, params, actor }) => {
    await removeUser(context, params.id, actor);
    gate.forget();
  }),
  handle(routes.createPasswordLink, async ({ context, params, actor }) => ({
    link: await createPasswordLink(context, params.id, actor),
  })),

  handle(routes.listTokens, async ({ context }) => onePage(await listTokens(context))),
  handle(routes.createToken, ({ context, body, actor }) => createToken(context, body, actor)),
  handle(routes.revokeToken, async ({ context, gate, params, actor }) => {
    await revokeToken(context, params.id, actor);
    gate.forget();
  }),
];
