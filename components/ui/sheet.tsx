import { useEffect, useRef, type ReactNode } from 'react';

/** Detail beside a list. It is not modal, so the list still takes clicks and keys; on a phone it fills the screen. */
export function Sheet({ label, children }: { label: string; children: ReactNode }) {
  const sheet = useRef<HTMLElement>(null);
  useEffect(() => sheet.current?.focus(), []);
  return (
    <aside
      ref={sheet}
      tabIndex={-1}
      aria-label={label}
      className="bg-surface shadow-float fixed inset-y-0 right-0 z-40 flex w-full flex-col overflow-y-auto overscroll-contain outline-none md:w-[min(46rem,62vw)] md:border-l"
    >
      {children}
    </aside>
  );
}
