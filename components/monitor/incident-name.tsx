import { useApi } from '@/lib/client/hooks';
import { listIncidents } from '@/lib/contracts/monitor';

/** Asks for this incident by its id, because its absence from a page of the largest ones would not show that it is over. */
export function IncidentName({ id }: { id: string }) {
  const { data, error } = useApi(listIncidents, { query: { id } }, { everyMs: 2000 });
  const message = data?.items[0]?.message;
  if (message !== undefined) return message;
  if (error) return 'could not be loaded';
  return data ? 'no open failures' : 'loading…';
}
