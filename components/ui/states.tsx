import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Inbox, SearchX, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Problem } from '@/lib/core/problem';
import { Button } from './button';

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function EmptyState({ icon: Icon = Inbox, title, action, children }: EmptyProps) {
  return (
    <div className="mx-auto flex max-w-md flex-col items-center px-4 py-14 text-center">
      <div className="bg-subtle text-muted mb-3 grid size-10 place-items-center rounded-full">
        <Icon className="size-4.5" />
      </div>
      <h2 className="text-base font-semibold">{title}</h2>
      {children && <div className="text-muted mt-1 wrap-anywhere">{children}</div>}
      {action && <div className="mt-4 flex gap-2">{action}</div>}
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: Error; onRetry: () => unknown }) {
  const missing = error instanceof Problem && error.status === 404;
  return (
    <div role="alert">
      <EmptyState
        icon={missing ? SearchX : TriangleAlert}
        title={missing ? 'Not found' : 'This could not be loaded'}
        action={!missing && <Button onClick={() => void onRetry()}>Try again</Button>}
      >
        {error.message}
      </EmptyState>
    </div>
  );
}

export function LoadingState({ rows = 5 }: { rows?: number }) {
  return (
    <div role="status" aria-label="Loading" className="flex animate-pulse flex-col gap-2">
      {Array.from({ length: rows }, (_, row) => (
        <div key={row} className="bg-subtle h-8 rounded-md" style={{ opacity: 1 - row / (rows + 1) }} />
      ))}
    </div>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** A query's loading and error states. Data that is on screen stays there when a later fetch fails. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} onRetry={query.refetch} /> : <LoadingState />;
}

export function LoadMore({ list }: { list: UseInfiniteQueryResult }) {
  return (
    list.hasNextPage && (
      <Button
        className="self-center"
        busy={list.isFetchingNextPage}
        onClick={() => void list.fetchNextPage()}
      >
        Show more
      </Button>
    )
  );
}
