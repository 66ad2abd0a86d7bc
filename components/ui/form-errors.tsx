import { createContext, useCallback, useContext, useLayoutEffect, useState, type ReactNode } from 'react';
import { Problem, type Issue } from '@/lib/core/problem';
import { ErrorNote } from './note';

interface Errors {
  error: Error | null;
  /** Tells the form that a field shows the issues at `path`. Returns the function that takes that back. */
  claim: (path: string) => () => void;
}

const ErrorsContext = createContext<Errors | undefined>(undefined);

const issuesIn = (error?: Error | null) => (error instanceof Problem ? error.issues : []);

/** `stages[1]` and `stages.first` are both within `stages`. */
const isWithin = (issue: Issue, path: string) =>
  issue.path.startsWith(path) && /^($|[.[])/.test(issue.path.slice(path.length));

/** Shows why a form was refused: each issue at the `Field` that has its path, and the rest below the fields. */
export function FormErrors({ error, children }: { error: Error | null; children: ReactNode }) {
  const [claimed, setClaimed] = useState<string[]>([]);
  const claim = useCallback((path: string) => {
    setClaimed((paths) => [...paths, path]);
    return () => setClaimed((paths) => paths.filter((other) => other !== path));
  }, []);
  const issues = issuesIn(error);
  const unclaimed = issues.filter((issue) => !claimed.some((path) => isWithin(issue, path)));
  const rest = unclaimed.length > 0 ? Problem.of(unclaimed) : null;
  return (
    <ErrorsContext value={{ error, claim }}>
      {children}
      <ErrorNote error={unclaimed.length === issues.length ? error : rest} />
    </ErrorsContext>
  );
}

/** The form's message for the field at `path`. It goes when `dismiss` is called, until the form is refused again. */
export function useFieldError(path?: string) {
  const { error, claim } = useContext(ErrorsContext) ?? {};
  const [dismissed, setDismissed] = useState<Error | null>();
  useLayoutEffect(() => (path === undefined ? undefined : claim?.(path)), [claim, path]);
  const isShown = path !== undefined && error !== dismissed;
  return {
    message: isShown ? issuesIn(error).find((issue) => isWithin(issue, path))?.message : undefined,
    dismiss: () => setDismissed(error),
  };
}
