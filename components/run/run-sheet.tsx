import { ChevronDown, ChevronUp, Maximize2, X } from 'lucide-react';
import type { RecoveryIntent } from '@/components/recovery/actions';
import { ButtonLink, IconButton } from '@/components/ui/button';
import { Sheet } from '@/components/ui/sheet';
import { Loaded } from '@/components/ui/states';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { RunActions } from './run-actions';
import { RunDetail } from './run-detail';
import { runName, runTarget } from './run-summary';
import type { useRun } from './use-run';

interface Props {
  query: ReturnType<typeof useRun>;
  onMove: (by: 1 | -1) => void;
  onRecover: (intent: RecoveryIntent) => void;
  onClose: () => void;
}

export function RunSheet({ query, onMove, onRecover, onClose }: Props) {
  const run = query.data;
  return (
    <Sheet label="Run detail">
      <div className="bg-surface sticky top-0 z-10 flex h-12 shrink-0 items-center border-b pr-2 pl-4 md:pl-5">
        <div className="flex min-w-0 flex-1 items-center gap-3">
          <h2 className="truncate font-semibold">{run ? runName(run) : 'Run'}</h2>
          {run && <Status {...STATUS_LOOKS[run.status]} />}
        </div>
        <IconButton icon={ChevronUp} label="Previous run" onClick={() => onMove(-1)} />
        <IconButton icon={ChevronDown} label="Next run" onClick={() => onMove(1)} />
        {run && (
          <ButtonLink
            variant="ghost"
            size="sm"
            href={`/runs/${run.id}`}
            aria-label="Open as a page"
            title="Open as a page"
          >
            <Maximize2 />
          </ButtonLink>
        )}
        <IconButton icon={X} aria-label="Close" onClick={onClose} />
      </div>
      <div className="flex flex-col gap-4 p-4 md:px-5">
        <Loaded query={query}>
          {(loaded) => (
            <>
              <RunActions run={loaded} onAction={(action) => onRecover({ action, ...runTarget(loaded) })} />
              <RunDetail key={loaded.id} run={loaded} />
            </>
          )}
        </Loaded>
      </div>
    </Sheet>
  );
}
