import dynamic from 'next/dynamic';
import type { EditorProps } from './editor-codemirror';

const CodeMirrorEditor = dynamic(() => import('./editor-codemirror'), { ssr: false });

/** `height` is a CSS length. */
export function Editor({ height, ...props }: EditorProps & { height: string }) {
  return (
    <div
      style={{ height }}
      className="border-line-strong bg-surface outline-accent overflow-hidden rounded-md border -outline-offset-1 focus-within:outline-2"
    >
      <CodeMirrorEditor {...props} />
    </div>
  );
}
