import { X } from 'lucide-react';
import type { ComponentProps } from 'react';
import { ActionButtons } from '@/components/recovery/action-buttons';
import { IconButton } from '@/components/ui/button';
import { formatCount } from '@/lib/core/words';
import type { RunSelection } from './use-selection';

interface Props extends ComponentProps<typeof ActionButtons> {
  selection: RunSelection;
  matching: number | undefined;
}

export function SelectionBar({ selection, matching, ...actions }: Props) {
  const { count, everything, excepted } = selection;
  const isAll = everything && excepted.length === 0;
  const all = matching === undefined ? 'all' : `all ${formatCount(matching)}`;
  return (
    <div className="pointer-events-none fixed inset-x-2 bottom-16 z-30 flex justify-center md:bottom-5 md:left-50">
      <section
        aria-label="Selection"
        className="bg-raised border-line-strong shadow-float animate-enter pointer-events-auto relative flex flex-wrap items-center gap-x-4 gap-y-2 rounded-xl border py-2 pr-11 pl-4"
      >
        <p aria-live="polite" className="font-semibold tabular-nums first-letter:uppercase">
          {isAll || count === undefined ? `${all} matching selected` : `${formatCount(count)} selected`}
        </p>
        {!isAll && (matching ?? Infinity) > (count ?? 0) && (
          <button type="button" className="link tabular-nums" onClick={selection.selectEverything}>
            Select {all} matching
          </button>
        )}
        <ActionButtons {...actions} primary="retry" />
        <IconButton
          icon={X}
          label="Clear the selection"
          className="absolute top-1 right-2 md:top-2"
          onClick={selection.clear}
        />
      </section>
    </div>
  );
}
