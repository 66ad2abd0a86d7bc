import * as routes from '@/lib/contracts/access';
import { onePage } from '@/lib/contracts/route';
import { handle } from '@/lib/features/endpoint';
import { changeUser } from './change-user';
import { cancelPasswordLink, createPasswordLink, inviteUser } from './links';
import { createToken, listTokens, revokeToken } from './tokens';
import { listUsers } from './users';

export const accessRoutes = [
  handle(routes.listUsers, async ({ context }) => onePage(await listUsers(context))),
  handle(routes.inviteUser, ({ context, body, caller }) => inviteUser(context, body, caller)),
  handle(routes.changeRole, async ({ context, authenticator, params, body, caller }) => {
    await changeUser(context, { ...params, ...body, hasSingleSignOn: !!authenticator.config.oidc }, caller);
    authenticator.forget();
  }),
  handle(routes.removeUser, async ({ context, authenticator, params, query, caller }) => {
    const hasSingleSignOn = !!authenticator.config.oidc;
    await changeUser(context, { ...params, ...query, role: null, hasSingleSignOn }, caller);
    authenticator.forget();
  }),
  handle(routes.createPasswordLink, async ({ context, params, caller }) => ({
    link: await createPasswordLink(context, params.id, caller),
  })),
  handle(routes.cancelPasswordLink, ({ context, params, actor }) =>
    cancelPasswordLink(context, params.id, actor),
  ),

  handle(routes.listTokens, async ({ context }) => onePage(await listTokens(context.db))),
  handle(routes.createToken, ({ context, body, caller }) => createToken(context, body, caller)),
  handle(routes.revokeToken, async ({ context, authenticator, params, actor }) => {
    await revokeToken(context, params.id, actor);
    authenticator.forget();
  }),
];
