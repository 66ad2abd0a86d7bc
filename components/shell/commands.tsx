import { Search } from 'lucide-react';
import dynamic from 'next/dynamic';
import { useRouter } from 'next/navigation';
import { useEffect, useState } from 'react';
import type { RecoveryIntent } from '@/components/recovery/actions';
import { Kbd } from '@/components/ui/badge';
import { takesShortcuts, useHotkeys, useModKey } from '@/lib/client/use-hotkeys';
import { CommandPalette } from './command-palette';
import { NAVIGATION } from './navigation';
import { Shortcuts } from './shortcuts';

const RecoveryDialog = dynamic(
  async () => (await import('@/components/recovery/recovery-dialog')).RecoveryDialog,
);
const CHORD_MS = 1500;

/** `g`, then a page's key. It listens in the capture phase, because the second key alone is another shortcut. */
function useGoToKeys() {
  const router = useRouter();
  useEffect(() => {
    let armedAt = -Infinity;
    function listener(event: KeyboardEvent) {
      if (!takesShortcuts(event) || event.metaKey || event.ctrlKey) return;
      const entry = event.timeStamp - armedAt < CHORD_MS && NAVIGATION.find(({ key }) => key === event.key);
      armedAt = event.key === 'g' ? event.timeStamp : -Infinity;
      if (!entry) return;
      event.preventDefault();
      router.push(entry.href);
    }
    window.addEventListener('keydown', listener, true);
    return () => window.removeEventListener('keydown', listener, true);
  }, [router]);
}

/** The palette's button, and the keys that work on every page. */
export function Commands() {
  const [shown, show] = useState<'palette' | 'shortcuts' | RecoveryIntent>();
  const close = () => show(undefined);
  useHotkeys({ 'mod+k': () => show('palette'), '?': () => show('shortcuts') });
  useGoToKeys();
  return (
    <>
      <button
        type="button"
        onClick={() => show('palette')}
        className="text-muted hover:text-ink md:bg-surface flex h-10 items-center gap-2.5 rounded-md px-2.5 md:h-8 md:border md:pr-1.5"
      >
        <Search className="size-4 md:size-3.5" />
        <span className="flex-1 text-left max-md:sr-only">Search</span>
        <Kbd>{useModKey()} K</Kbd>
      </button>
      {shown === 'palette' && <CommandPalette onShow={show} />}
      {shown === 'shortcuts' && <Shortcuts onClose={close} />}
      {typeof shown === 'object' && <RecoveryDialog {...shown} onClose={close} />}
    </>
  );
}
