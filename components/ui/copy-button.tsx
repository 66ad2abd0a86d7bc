import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { toast } from 'sonner';
import { IconButton } from './button';

interface Props {
  /** A function is called only on a click, for text that is costly to make. */
  text: string | (() => string);
  label?: string;
  children?: ReactNode;
}

export function CopyButton({ text, label = 'Copy', children }: Props) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(typeof text === 'string' ? text : text());
      toast.success('Copied');
    } catch {
      toast.error('The browser refused the clipboard, which takes HTTPS or localhost');
    }
  }
  return (
    <IconButton icon={Copy} label={children ? undefined : label} onClick={() => void copy()}>
      {children}
    </IconButton>
  );
}
