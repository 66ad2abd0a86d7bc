'use client';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { ThemeProvider } from 'next-themes';
import { NuqsAdapter } from 'nuqs/adapters/next/app';
import { Tooltip } from 'radix-ui';
import { useState, type ReactNode } from 'react';
import { Toaster } from 'sonner';

// `always`, or a change made while offline would be queued and sent later, when nobody expects it.
const createClient = () =>
  new QueryClient({
    defaultOptions: {
      queries: { networkMode: 'always', retry: false, gcTime: 60_000 },
      mutations: { networkMode: 'always' },
    },
  });

export function Providers({ nonce, children }: { nonce?: string; children: ReactNode }) {
  const [client] = useState(createClient);
  return (
    <ThemeProvider attribute="class" nonce={nonce} disableTransitionOnChange>
      <QueryClientProvider client={client}>
        <NuqsAdapter>
          <Tooltip.Provider delayDuration={300} disableHoverableContent>
            {children}
          </Tooltip.Provider>
        </NuqsAdapter>
        <Toaster toastOptions={{ className: 'bg-raised! text-ink! border-line! font-sans!' }} />
      </QueryClientProvider>
    </ThemeProvider>
  );
}
