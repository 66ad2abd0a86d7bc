'use client';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ArrowLeftRight, CircleX, Undo2, Upload } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState, type ReactNode } from 'react';
import { toast } from 'sonner';
import { WorkflowGraph } from '@/components/graph/workflow-graph';
import { Button } from '@/components/ui/button';
import { Editor } from '@/components/ui/editor';
import { ErrorNote, Note } from '@/components/ui/note';
import { Page } from '@/components/ui/page';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { api } from '@/lib/client/api';
import { languageOf, writeDefinition } from '@/lib/client/definition-text';
import { useApiMutation } from '@/lib/client/hooks';
import { useDebounced } from '@/lib/client/use-debounced';
import { publishWorkflow, validateWorkflow, type Validation } from '@/lib/contracts/workflows';
import { readDefinition } from '@/lib/core/definition/read-definition';
import { plural } from '@/lib/core/words';
import { workflowHref } from './links';
import { useDraft } from './use-draft';

interface Props {
  title: string;
  parent: { href: string; label: string };
  initial: string;
  /** The version that the text was copied from. */
  base?: { name: string; version: number };
  /** Shown above the text. */
  notice?: ReactNode;
}

const asBody = (text: string) => new Blob([text], { type: `application/${languageOf(text)}` });

function useValidation(text: string) {
  const settled = useDebounced(text, 300);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ['validation', settled],
    queryFn: ({ signal }) => api(validateWorkflow, { body: asBody(settled), signal }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // Text is often unreadable halfway through a line, and the graph should not blink out when it is.
  const [vertices, setVertices] = useState<Validation['vertices']>([]);
  if (data?.vertices.length && data.vertices !== vertices) setVertices(data.vertices);
  return { validation: data, error, vertices, isCurrent: settled === text && !isPlaceholderData };
}

function Problems({ issues }: { issues: Validation['issues'] }) {
  return (
    <ul aria-label="Problems" className="divide-y rounded-lg border">
      {issues
        .toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0))
        .map(({ path, message, line }, index) => (
          <li key={index} className="flex gap-2.5 px-3 py-2">
            <CircleX className="text-danger mt-[3px] size-3.5 shrink-0" />
            <div className="min-w-0 wrap-anywhere">
              <p>{message}</p>
              <p className="text-muted text-xs">
                {line && `Line ${line} `}
                {line && path && '· '}
                <code>{path}</code>
              </p>
            </div>
          </li>
        ))}
    </ul>
  );
}

/** What publishing will do, above all when that is not what the page's title suggests. */
function Consequence({
  validation: { name, latestVersion },
  base,
}: {
  validation: Validation;
  base: Props['base'];
}) {
  if (latestVersion === null) {
    return (
      <Note tone={base ? 'warning' : 'neutral'}>
        {base && `The name has changed, so ${base.name} stays as it is. `}
        Publishing creates {name}, and its first version is live at once.
      </Note>
    );
  }
  const isOther = name !== base?.name;
  const isBehind = !isOther && latestVersion > (base?.version ?? 0);
  return (
    <Note tone={isOther || isBehind ? 'warning' : 'neutral'}>
      {isOther && `A workflow named ${name} exists already. `}
      {isBehind && `v${latestVersion} is newer than the version that this text came from. `}
      Publishing adds v{latestVersion + 1}, which gets no runs until it is deployed.
    </Note>
  );
}

export function WorkflowEditor({ title, parent, initial, base, notice }: Props) {
  const router = useRouter();
  const { text, setText, forget } = useDraft(base ? `${base.name} ${base.version}` : '', initial);
  const { validation, error, vertices, isCurrent } = useValidation(text);
  const publish = useApiMutation(publishWorkflow, {
    onSuccess({ name, version }) {
      forget();
      toast.success(`Published ${name} v${version}`);
      router.push(version > 1 ? `${workflowHref(name)}?tab=versions` : workflowHref(name));
    },
  });

  const language = languageOf(text);
  const other = language === 'json' ? 'yaml' : 'json';
  const issues = validation?.issues ?? [];
  const isUnchanged = text === initial && base?.version === validation?.latestVersion;

  const marked = vertices.map((vertex) => {
    const isAtFault = issues.some(({ path }) => `${path}.`.startsWith(`vertices.${vertex.name}.`));
    return isAtFault ? { ...vertex, status: 'FAILED' as const } : vertex;
  });

  function discard() {
    setText(initial);
    toast('Changes discarded', { action: { label: 'Undo', onClick: () => setText(text) } });
  }

  function convert() {
    try {
      setText(writeDefinition(readDefinition(text).definition, other));
    } catch (problem) {
      toast.error((problem as Error).message);
    }
  }

  const actions = (
    <>
      {text !== initial && (
        <Button variant="ghost" icon={Undo2} onClick={discard}>
          Discard
        </Button>
      )}
      <Button icon={ArrowLeftRight} onClick={convert}>
        To {other.toUpperCase()}
      </Button>
      <Button
        variant="primary"
        icon={Upload}
        needs="admin"
        busy={publish.isPending || publish.isSuccess}
        disabledReason={
          (!isCurrent && 'Checking the definition') ||
          (issues.length > 0 && `Fix ${plural(issues.length, 'problem')} first`) ||
          (base && isUnchanged && 'Nothing has changed')
        }
        onClick={() => publish.mutate({ body: asBody(text) })}
      >
        Publish
      </Button>
    </>
  );
  const verdict = validation && (
    <Status
      {...STATUS_LOOKS[validation.valid ? 'SUCCEEDED' : 'FAILED']}
      label={validation.valid ? 'Valid' : plural(issues.length, 'problem')}
    />
  );

  return (
    <Page
      title={title}
      parent={parent}
      badge={
        <div role="status" className="flex">
          {verdict}
        </div>
      }
      actions={actions}
    >
      {notice}
      <div className="grid items-start gap-4 [--editor:55dvh] lg:grid-cols-2 lg:[--editor:calc(100dvh-8.25rem)]">
        <div className="min-w-0">
          <Editor
            label="Definition"
            value={text}
            onChange={setText}
            language={language}
            issues={validation?.issues}
            height="var(--editor)"
          />
        </div>
        <div className="flex min-w-0 flex-col gap-4 max-lg:flex-col-reverse">
          <WorkflowGraph vertices={marked} className="h-56 lg:h-80" />
          <ErrorNote error={error} />
          {issues.length > 0 && <Problems issues={issues} />}
          {validation?.valid && <Consequence validation={validation} base={base} />}
        </div>
      </div>
    </Page>
  );
}
