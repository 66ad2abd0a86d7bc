import { Search } from 'lucide-react';
import { useEffect, useEffectEvent, useRef, useState, type KeyboardEvent } from 'react';
import { useHotkeys } from '@/lib/client/use-hotkeys';
import { Kbd } from './badge';
import { Input } from './field';

interface Props {
  label: string;
  placeholder: string;
  value: string;
  /** Called when typing pauses, without the spaces that come along with a paste. */
  onSearch: (text: string) => unknown;
}

/** The page's search. `/` focuses it; Enter and Esc apply it at once, and hand the keys back to the page. */
export function SearchBox({ label, placeholder, value, onSearch }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(value);
  const [applied, setApplied] = useState(value);
  function apply() {
    setApplied(text.trim());
    if (text.trim() !== value) onSearch(text.trim());
  }
  const onPause = useEffectEvent(apply);
  useEffect(() => {
    const timer = setTimeout(() => onPause(), 350);
    return () => clearTimeout(timer);
  }, [text]);

  // Takes over a value set from elsewhere, as by the Back button, but not the echo of its own, which may be stale.
  const [known, setKnown] = useState(value);
  if (value !== known) {
    setKnown(value);
    setApplied(value);
    if (value !== applied) setText(value);
  }

  function leave({ key, currentTarget, nativeEvent }: KeyboardEvent<HTMLInputElement>) {
    if (!['Enter', 'Escape'].includes(key) || nativeEvent.isComposing) return;
    // Applied at once, because the very next key may select all that matches.
    apply();
    currentTarget.blur();
  }

  useHotkeys({ '/': () => input.current?.select() });
  return (
    <div className="text-muted relative flex min-w-0 items-center max-md:flex-1 md:w-64">
      <Search className="pointer-events-none absolute left-2.5 size-3.5" />
      <Input
        ref={input}
        aria-label={label}
        role="searchbox"
        enterKeyHint="search"
        placeholder={placeholder}
        maxLength={200}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={leave}
        className="h-7! pl-8 max-md:h-8! md:pr-7"
      />
      <span aria-hidden className="pointer-events-none absolute right-1.5 flex">
        <Kbd>/</Kbd>
      </span>
    </div>
  );
}
