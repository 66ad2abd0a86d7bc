import type { ReactNode } from 'react';
import { Logo } from '@/components/ui/logo';

interface Props {
  title: string;
  description?: string;
  children: ReactNode;
}

/** A page for someone who is not signed in. */
export function AccessFrame({ title, description, children }: Props) {
  return (
    <main className="mx-auto flex min-h-dvh max-w-sm flex-col items-center gap-6 px-4 pt-[14dvh] pb-8">
      <title>{`${title} · Seawall`}</title>
      <Logo />
      <div className="bg-surface flex w-full flex-col gap-4 rounded-xl border p-6">
        <div>
          <h1 className="text-base font-semibold">{title}</h1>
          {description && <p className="text-muted mt-0.5">{description}</p>}
        </div>
        {children}
      </div>
    </main>
  );
}
