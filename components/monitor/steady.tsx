import { useRef, type PointerEvent, type ReactNode } from 'react';
import { LoadingState } from '@/components/ui/states';

const AT_REST_MS = 3000;

interface Props {
  /** Undefined while it loads. The children load meanwhile, hidden. */
  above: ReactNode;
  children: ReactNode;
}

/** Fixes the height of `above` while the mouse moves in the table below, so that a new incident cannot shift the rows. */
export function Steady({ above, children }: Props) {
  const top = useRef<HTMLDivElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);

  function release() {
    top.current?.removeAttribute('style');
  }
  function hold({ pointerType, target }: PointerEvent) {
    if (pointerType !== 'mouse' || !top.current || !(target as Element).closest('[role=table]'))
      return release();
    top.current.style.height ||= `${top.current.getBoundingClientRect().height}px`;
    clearTimeout(timer.current);
    timer.current = setTimeout(release, AT_REST_MS);
  }
  return (
    <div>
      <div ref={top} className="overflow-y-clip">
        <div className="flex flex-col gap-3 pb-5">{above ?? <LoadingState />}</div>
      </div>
      <div
        onPointerMove={hold}
        onPointerLeave={release}
        className={above ? undefined : 'pointer-events-none opacity-0'}
      >
        {children}
      </div>
    </div>
  );
}
