import { useApi } from '@/lib/client/hooks';
import { getRun, type Run } from '@/lib/contracts/runs';

const isMoving = ({ status, history }: Run) =>
  status === 'RUNNING' || history.some(({ outcome }) => outcome === 'pending');

export function useRun(id: string | null) {
  return useApi(
    getRun,
    { params: { id: id ?? '' }, query: { brief: true } },
    {
      everyMs: (run) => (run && isMoving(run) ? 1000 : 5000),
      enabled: id !== null,
      keepPrevious: id !== null,
    },
  );
}
