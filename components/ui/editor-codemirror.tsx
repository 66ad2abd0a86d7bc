import { json, jsonParseLinter } from '@codemirror/lang-json';
import { yaml } from '@codemirror/lang-yaml';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { linter, type Diagnostic } from '@codemirror/lint';
import { tags } from '@lezer/highlight';
import CodeMirror, { EditorView, keymap, Prec, type Text } from '@uiw/react-codemirror';
import { useMemo } from 'react';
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
}

const color = (name: string) => `var(--color-${name})`;

const LOOK = [
  EditorView.theme({
    '&': { fontSize: '12px' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'var(--font-mono)', lineHeight: '20px', fontVariantLigatures: 'none' },
    '.cm-content': { caretColor: color('ink'), padding: '6px 0' },
    '.cm-gutters': { background: 'transparent', color: color('muted'), border: 'none', paddingLeft: '6px' },
    '.cm-tooltip': { background: color('raised'), border: `1px solid ${color('line-strong')}` },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: color('accent') },
      { tag: tags.string, color: color('success') },
      { tag: [tags.number, tags.bool, tags.null], color: color('violet') },
      { tag: [tags.comment, tags.punctuation], color: color('muted') },
    ]),
  ),
  // Mod+Enter submits the form around the editor instead of adding a line.
  Prec.highest(keymap.of([{ key: 'Mod-Enter', run: () => true }])),
  EditorView.lineWrapping,
];

const SETUP = {
  foldGutter: false,
  highlightActiveLine: false,
  highlightActiveLineGutter: false,
  drawSelection: false,
  autocompletion: false,
};

function diagnose(text: Text, { line, column = 1, message }: Issue): Diagnostic[] {
  if (!line || line > text.lines) return [];
  const { from, to } = text.line(line);
  return [{ from: Math.min(from + column - 1, to), to, severity: 'error', message }];
}

export default function CodeMirrorEditor({ label, value, onChange, language, issues }: EditorProps) {
  const extensions = useMemo(
    () => [
      LOOK,
      EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
      language === 'json' ? json() : yaml(),
      linter(
        (view) => {
          const given = issues?.flatMap((issue) => diagnose(view.state.doc, issue)) ?? [];
          return given.length || language !== 'json' || !view.state.doc.length
            ? given
            : jsonParseLinter()(view);
        },
        { delay: 200 },
      ),
    ],
    [label, language, issues],
  );
  return (
    <CodeMirror
      value={value}
      onChange={onChange}
      readOnly={!onChange}
      extensions={extensions}
      basicSetup={SETUP}
      indentWithTab={false}
      theme="none"
      height="100%"
      className="h-full"
    />
  );
}
