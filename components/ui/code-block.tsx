import { CopyButton } from './copy-button';

/** A short command or snippet to copy. */
export function CodeBlock({ text }: { text: string }) {
  return (
    <div className="bg-canvas flex items-start rounded-lg border text-left">
      <pre className="min-w-0 flex-1 px-3 py-2 text-xs leading-5 wrap-anywhere whitespace-pre-wrap">
        {text}
      </pre>
      <div className="p-1">
        <CopyButton text={text} />
      </div>
    </div>
  );
}
