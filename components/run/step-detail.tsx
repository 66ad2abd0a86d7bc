'use client';
import type { ReactNode } from 'react';
import { Facts } from '@/components/ui/card';
import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { valueAt } from '@/lib/client/read-fields';
import type { Step } from '@/lib/contracts/runs';
import { undoStepOf } from '@/lib/core/step-names';
import { formatCount } from '@/lib/core/words';
import { Attempts } from './attempts';
import { LoopChildren } from './loop-children';
import { RunValue } from './run-value';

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

function Waiting({ until, signal }: NonNullable<Step['waitingFor']>) {
  if (signal) return <p className="text-muted">Its output will be the payload of the signal {signal}.</p>;
  return (
    until && (
      <p className="text-muted">
        It wakes <RelativeTime at={until} />.
      </p>
    )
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
      {status === 'WAITING' && step.waitingFor && <Waiting {...step.waitingFor} />}
      {step.children && <LoopChildren parent={runId} loop={name} started={step.children.started} />}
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
