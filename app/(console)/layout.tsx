import { headers } from 'next/headers';
import type { ReactNode } from 'react';
import { DemoBanner } from '@/components/demo/demo-banner';
import { Shell } from '@/components/shell/shell';

export default async function ConsoleLayout({ children }: { children: ReactNode }) {
  const isDemo = (await headers()).get('x-demo') === 'true';
  return (
    <Shell>
      {isDemo && <DemoBanner />}
      {children}
    </Shell>
  );
}
