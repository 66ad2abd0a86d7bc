import { useEffect } from 'react';
import { reportConnection, useConnection } from '@/lib/client/connection';
import { useApi } from '@/lib/client/hooks';
import { getMe, type Me } from '@/lib/contracts/access';

/** Whom this browser tab's page and drafts belong to. */
const TAB_USER = 'user';

/**
 * Who is signed in. When that turns out to be someone else, whether they signed in over the page or in another tab, the
 * page is loaded afresh, so that no dialog, draft or cached answer of the earlier person is left.
 */
export function useSignedInUser(): Me | undefined {
  const { lost, expired } = useConnection();
  // Also the heartbeat: it notices a change in the connection on pages that poll nothing else.
  const { data: me, dataUpdatedAt } = useApi(getMe, {}, { everyMs: lost || expired ? 2000 : 15_000 });
  const user = me && (me.email ?? me.name);
  useEffect(() => {
    if (user === undefined) return;
    if ((sessionStorage.getItem(TAB_USER) ?? user) === user) {
      sessionStorage.setItem(TAB_USER, user);
      // Only this route's answer clears `expired`, because no other says who has signed in.
      reportConnection({ expired: false });
    } else {
      sessionStorage.clear();
      location.reload();
    }
  }, [user, dataUpdatedAt]);
  return me;
}
