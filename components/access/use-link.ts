import { useApiMutation } from '@/lib/client/hooks';
import type { setPassword, setUp } from '@/lib/contracts/access';

/** The one-time token that this page was opened with. */
export const linkToken = () => location.hash.slice(1);

/** Uses up a one-time link, which signs its holder in. */
export const useLink = <R extends typeof setUp | typeof setPassword>(route: R) =>
  useApiMutation(route, { inlineError: true, onSuccess: () => location.replace('/') });
