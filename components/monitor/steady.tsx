'use client';
import { useRef, type PointerEvent, type ReactNode } from 'react';

const AT_REST_MS = 5000;

/** Holds the height of `above` while a mouse works below it, so that an incident's coming or going moves no row. */
export function Steady({ above, children }: { above: ReactNode; children: ReactNode }) {
  const top = useRef<HTMLDivElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);

  function release() {
    top.current?.removeAttribute('style');
  }
  function hold({ pointerType, currentTarget, target }: PointerEvent) {
    // React also brings events from dialogs and menus here.
    if (pointerType !== 'mouse' || !top.current || !currentTarget.contains(target as Node)) return;
    top.current.style.height ||= `${top.current.getBoundingClientRect().height}px`;
    clearTimeout(timer.current);
    timer.current = setTimeout(release, AT_REST_MS);
  }
  return (
    <div>
      <div ref={top} className="overflow-y-clip">
        <div className="flex flex-col gap-3 pb-5 empty:hidden">{above}</div>
      </div>
      <div onPointerMove={hold} onPointerLeave={release}>
        {children}
      </div>
    </div>
  );
}
