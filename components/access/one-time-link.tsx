import { useQuery } from '@tanstack/react-query';
import { Fragment, useSyncExternalStore, type ReactNode } from 'react';
import { ButtonLink } from '@/components/ui/button';
import { Note } from '@/components/ui/note';
import { Loaded } from '@/components/ui/states';
import { api } from '@/lib/client/api';
import { useFormMutation } from '@/lib/client/hooks';
import { checkLink, type setPassword, type setUp } from '@/lib/contracts/access';
import { Problem } from '@/lib/core/problem';

/** A second link that is opened in the same tab changes the hash without loading the page. */
function onHashChange(listener: () => void) {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export interface Link {
  token: string;
  email: string | null;
}

interface Props {
  purpose: 'set-up' | 'password';
  children: (link: Link) => ReactNode;
}

/** Checks the link that the page was opened with, and shows its form only if it still works. */
export function OneTimeLink({ purpose, children }: Props) {
  const token = useSyncExternalStore(
    onHashChange,
    () => location.hash.slice(1),
    () => undefined,
  );
  const link = useQuery({
    queryKey: [checkLink.path, token],
    queryFn: async () => ({ token: token!, ...(await api(checkLink, { body: { purpose, token: token! } })) }),
    enabled: token !== undefined,
  });
  // Once the form has been shown it stays, since using it spends the link a moment before the page is left.
  if (!link.data && link.error instanceof Problem && link.error.status === 410) {
    return (
      <>
        <Note tone="warning">{link.error.message}.</Note>
        <ButtonLink href="/sign-in">Go to sign-in</ButtonLink>
      </>
    );
  }
  return <Loaded query={link}>{(checked) => <Fragment key={token}>{children(checked)}</Fragment>}</Loaded>;
}

/** Uses up a one-time link, which signs its holder in. */
export const useRedeem = <R extends typeof setUp | typeof setPassword>(route: R) =>
  useFormMutation(route, () => location.replace('/'));
