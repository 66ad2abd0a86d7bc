'use client';
import dynamic from 'next/dynamic';
import type { Issue } from '@/lib/core/problem';

export interface EditorProps {
  /** Its accessible name. */
  label: string;
  value: string;
  /** Without it, the text is read-only. */
  onChange?: (value: string) => void;
  language: 'json' | 'yaml';
  /** Those with a `line` are underlined in place. Lines and columns count from 1. */
  issues?: readonly Issue[];
  /** A CSS length. */
  height?: string;
}

const CodeMirrorEditor = dynamic(() => import('./editor-codemirror'), { ssr: false });

export function Editor({ height = '10rem', ...props }: EditorProps) {
  return (
    <div
      style={{ height }}
      className="border-line-strong bg-surface outline-accent overflow-hidden rounded-md border -outline-offset-1 focus-within:outline-2"
    >
      <CodeMirrorEditor {...props} />
    </div>
  );
}
