'use client';
import { Send } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button, ButtonLink } from '@/components/ui/button';
import { Facts } from '@/components/ui/card';
import { Meter } from '@/components/ui/chart';
import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { valueAt } from '@/lib/client/read-fields';
import { monitorHref } from '@/lib/client/run-filter';
import type { Step } from '@/lib/contracts/runs';
import { undoStepOf } from '@/lib/core/run/state';
import { formatCount } from '@/lib/core/words';
import { Attempts } from './attempts';
import { RunValue } from './run-value';
import { SignalDialog } from './signal-dialog';

interface Props {
  runId: string;
  name: string;
  step: Step;
}

function Part({ title, children }: { title: ReactNode; children: ReactNode }) {
  return (
    <div className="flex flex-col gap-1.5">
      <div className="flex items-center gap-2 text-xs font-medium">{title}</div>
      {children}
    </div>
  );
}

function Waiting({ runId, until, signal, payload }: { runId: string } & NonNullable<Step['waitingFor']>) {
  const [sending, setSending] = useState(false);
  const button = signal && (
    <Button size="sm" icon={Send} needs="operator" onClick={() => setSending(true)}>
      Send signal
    </Button>
  );
  return (
    <>
      <Note tone="accent" title={signal ? `Waiting for the signal ${signal}` : 'Sleeping'} action={button}>
        {until && (
          <>
            {signal ? 'Times out' : 'Wakes'} <RelativeTime at={until} />
          </>
        )}
      </Note>
      {sending && signal && (
        <SignalDialog runId={runId} name={signal} needs={payload} onClose={() => setSending(false)} />
      )}
    </>
  );
}

function Children({
  runId,
  started,
  running,
  succeeded,
  failed,
}: { runId: string } & NonNullable<Step['children']>) {
  return (
    <div className="flex flex-col gap-3 rounded-lg border p-3">
      <Facts
        facts={{
          'Child runs': formatCount(started),
          Succeeded: formatCount(succeeded),
          Failed: formatCount(failed),
          Running: formatCount(running),
        }}
      />
      <Meter
        label={`${succeeded} of ${started} child runs succeeded`}
        total={started}
        parts={[
          { value: succeeded, tone: 'success' },
          { value: failed, tone: 'danger' },
          { value: running, tone: 'accent' },
        ]}
      />
      <div className="flex gap-1.5">
        <ButtonLink size="sm" href={monitorHref({ parent: runId })}>
          All child runs
        </ButtonLink>
        {failed > 0 && (
          <ButtonLink size="sm" href={monitorHref({ parent: runId, status: ['FAILED'] })}>
            Failed child runs
          </ButtonLink>
        )}
      </div>
    </div>
  );
}

function AgentUsage({ step }: { step: Step }) {
  const calls = new Set(step.attempts.map(({ call }) => call)).size + (step.earlierAttempts?.calls ?? 0);
  // Each call is named after its turn: `turn 2`, or `turn 2 tool 1 lookup`.
  const turns = Number(step.attempts.at(-1)?.call.split(' ')[1]);
  const tokens = (name: string) => {
    const count = valueAt(step.output, `usage.${name}`);
    return typeof count === 'number' && formatCount(count);
  };
  return (
    <Facts
      facts={{
        Turns: turns,
        'Tool calls': calls - turns,
        'Input tokens': tokens('inputTokens'),
        'Output tokens': tokens('outputTokens'),
      }}
    />
  );
}

export function StepDetail({ runId, name, step }: Props) {
  const { status, error, attempts, undo } = step;
  return (
    <section aria-label={`Step ${name}`} className="flex min-w-0 flex-col gap-3">
      <div className="flex items-center gap-2.5">
        <h2 className="truncate font-semibold">{name}</h2>
        <span className="text-muted text-xs">{step.type}</span>
        <span className="ml-auto flex text-xs">
          <Status {...STATUS_LOOKS[status]} />
        </span>
      </div>
      {status === 'PENDING' && <p className="text-muted">The run has not reached this step.</p>}
      {status === 'SKIPPED' && (
        <p className="text-muted">Its condition was false, or every step before it was skipped.</p>
      )}
      {error && !attempts.some((attempt) => attempt.error?.message === error.message) && (
        <Note tone={status === 'FAILED' ? 'danger' : 'neutral'}>{error.message}</Note>
      )}
      {status === 'WAITING' && step.waitingFor && <Waiting runId={runId} {...step.waitingFor} />}
      {step.children && <Children runId={runId} {...step.children} />}
      {step.type === 'AGENT' && attempts.length > 0 && <AgentUsage step={step} />}
      {attempts.length > 0 && <Attempts runId={runId} step={name} {...step} />}
      {(status === 'SUCCEEDED' || status === 'RESOLVED') && (
        <Part title={status === 'RESOLVED' ? 'Output, given by an operator' : 'Output'}>
          <RunValue runId={runId} label="Step output" value={step.output} omitted={step.outputOmitted} />
        </Part>
      )}
      {undo && (
        <Part
          title={
            <>
              Undo <Status {...STATUS_LOOKS[undo.status]} />
            </>
          }
        >
          {undo.attempts.length > 0 ? (
            <Attempts runId={runId} step={undoStepOf(name)} {...undo} />
          ) : (
            undo.error && <Note tone="danger">{undo.error.message}</Note>
          )}
        </Part>
      )}
    </section>
  );
}
