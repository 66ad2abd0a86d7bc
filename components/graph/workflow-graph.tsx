import clsx from 'clsx';
import dynamic from 'next/dynamic';
import type { GraphProps } from './graph-canvas';

const GraphCanvas = dynamic(() => import('./graph-canvas'), { ssr: false });

/** `className` sets the height. */
export function WorkflowGraph({ className, ...props }: GraphProps & { className: string }) {
  return (
    <div className={clsx('bg-canvas overflow-hidden rounded-lg border', className)}>
      <GraphCanvas {...props} />
    </div>
  );
}
