'use client';
import clsx from 'clsx';
import dynamic from 'next/dynamic';
import type { StepStatus } from '@/lib/core/status';

export interface GraphVertex {
  name: string;
  type: string;
  after: readonly string[];
  status?: StepStatus;
}

export interface GraphProps {
  /** May be a draft: unknown names in `after` and cycles are tolerated. */
  vertices: readonly GraphVertex[];
  selected?: string;
  onSelect?: (name: string) => void;
}

const GraphCanvas = dynamic(() => import('./graph-canvas'), { ssr: false });

/** `className` sets the height. */
export function WorkflowGraph({ className = 'h-64', ...props }: GraphProps & { className?: string }) {
  return (
    <div className={clsx('bg-canvas overflow-hidden rounded-lg border', className)}>
      <GraphCanvas {...props} />
    </div>
  );
}
