import clsx from 'clsx';
import { useMemo, type ReactNode } from 'react';
import { parseUserJson, type Json } from '@/lib/core/json';
import type { Problem } from '@/lib/core/problem';
import { Editor } from './editor';

export interface JsonDraft {
  text: string;
  value?: Json;
  problem?: Problem;
}

/** Text as the server would read it: a value, or the problem with it. */
export function useJsonDraft(text: string): JsonDraft {
  return useMemo(() => {
    try {
      return { text, value: parseUserJson(text) };
    } catch (error) {
      return { text, problem: error as Problem };
    }
  }, [text]);
}

interface Props {
  label: string;
  draft: JsonDraft;
  onChange: (text: string) => void;
  hint?: ReactNode;
}

export function JsonField({ label, draft, onChange, hint }: Props) {
  return (
    <div className="flex flex-col gap-1.5">
      <span className="text-xs font-medium">{label}</span>
      <Editor
        label={label}
        language="json"
        value={draft.text}
        onChange={onChange}
        issues={draft.problem?.issues}
        height="8.5rem"
      />
      <p aria-live="polite" className={clsx('min-h-4 text-xs', draft.problem ? 'text-danger' : 'text-muted')}>
        {draft.problem?.message ?? hint}
      </p>
    </div>
  );
}
