import { Rocket } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { Choice, Field, Input } from '@/components/ui/field';
import { Note } from '@/components/ui/note';
import { ReasonField } from '@/components/ui/reason-field';
import { useApi, useFormMutation } from '@/lib/client/hooks';
import { typedNumber, useFields } from '@/lib/client/use-fields';
import { createDeployment, deploymentRequest } from '@/lib/contracts/deployments';
import { getVersion, type Workflow } from '@/lib/contracts/workflows';
import { DEFAULT_PLAN, switchesAtOnce } from '@/lib/core/deploy/plan';
import { issuesOf } from '@/lib/core/validation/validate';
import { EstimateNote, useEstimate } from './estimate-note';

const SETTINGS = {
  stages: { label: 'Stages', hint: 'Percent of new runs, rising', className: 'col-span-2' },
  minRunsPerStage: { label: 'Runs per stage', hint: 'At least, on the new version' },
  minStageSeconds: { label: 'Seconds per stage', hint: 'At least, however many runs' },
  maxFailureRate: { label: 'Failure limit, % (optional)', hint: 'Also roll back if it alone is over this' },
  overdueSeconds: {
    label: 'Overdue after, s (optional)',
    hint: 'For a version that is meant to take longer',
  },
};
type Setting = keyof typeof SETTINGS;

const INITIAL: Record<Setting, string> = {
  stages: DEFAULT_PLAN.stages.join(', '),
  minRunsPerStage: String(DEFAULT_PLAN.minRunsPerStage),
  minStageSeconds: String(DEFAULT_PLAN.minStageSeconds),
  maxFailureRate: '',
  overdueSeconds: '',
};

const NO_STAGE_TO_JUDGE = { path: 'stages', message: 'must start below 100, or nothing is checked' };

function readPlan(texts: Record<Setting, string>) {
  const limit = typedNumber(texts.maxFailureRate.replace('%', ''));
  return {
    stages: texts.stages
      .split(/[\s,%]+/)
      .filter(Boolean)
      .map((percent) => typedNumber(percent) ?? NaN),
    minRunsPerStage: typedNumber(texts.minRunsPerStage) ?? DEFAULT_PLAN.minRunsPerStage,
    minStageSeconds: typedNumber(texts.minStageSeconds) ?? DEFAULT_PLAN.minStageSeconds,
    maxFailureRate: limit === undefined ? undefined : limit / 100,
    overdueSeconds: typedNumber(texts.overdueSeconds),
  };
}

export function DeployDialog({
  workflow,
  version,
  onClose,
}: {
  workflow: Workflow;
  version: number;
  onClose: () => void;
}) {
  const { name, liveVersion } = workflow;
  const router = useRouter();
  const [atOnce, setAtOnce] = useState(false);
  const [texts, bind] = useFields(INITIAL);
  const [reason, setReason] = useState('');
  const wasRolledBack = useApi(getVersion, { params: { name, version } }).data?.rolledBack;
  const deploy = useFormMutation(createDeployment, ({ id }) => router.push(`/deployments/${id}`));

  const plan = readPlan(texts);
  const body = { version, reason, ...(atOnce ? { stages: [100] } : plan) };
  const issues = [
    ...issuesOf(deploymentRequest, body),
    ...(!atOnce && switchesAtOnce(body) ? [NO_STAGE_TO_JUDGE] : []),
  ];
  const estimate = useEstimate(name, atOnce || issues.length > 0 ? undefined : plan);
  function errorIn(setting: Setting) {
    const message = issues.find(({ path }) => path.startsWith(setting))?.message;
    // The API takes a share, where this form takes a percent.
    return message && setting === 'maxFailureRate' ? 'must be a percent from 0 to 100' : message;
  }

  return (
    <FormDialog
      title={`Deploy ${name} v${version}`}
      description={`v${liveVersion} is live. Runs that have started stay on their version.`}
      onClose={onClose}
      onSubmit={() => deploy.mutate({ params: { name }, body })}
      action={atOnce ? `Switch to v${version}` : 'Start deployment'}
      icon={Rocket}
      disabledReason={issues.length > 0 && 'Correct the settings first'}
      mutation={deploy}
    >
      {wasRolledBack && (
        <Note tone="warning">v{version} was rolled back the last time that it was deployed.</Note>
      )}
      <div role="radiogroup" aria-label="How to deploy" className="flex flex-col gap-2.5">
        <Choice
          type="radio"
          name="pace"
          label="In stages"
          hint={`Rolls back by itself if v${version} fails more than v${liveVersion}.`}
          checked={!atOnce}
          onChange={() => setAtOnce(false)}
        />
        <Choice
          type="radio"
          name="pace"
          label="At once"
          hint="Every new run, with no checks. One step takes it back."
          checked={atOnce}
          onChange={() => setAtOnce(true)}
        />
      </div>
      {!atOnce && (
        <div className="grid grid-cols-2 gap-3">
          {(Object.keys(SETTINGS) as Setting[]).map((setting) => (
            <Field key={setting} {...SETTINGS[setting]} error={errorIn(setting)}>
              <Input {...bind(setting)} />
            </Field>
          ))}
        </div>
      )}
      {estimate && (
        <EstimateNote estimate={estimate}>
          <Button size="sm" className="mt-2" onClick={() => setAtOnce(true)}>
            Switch at once instead
          </Button>
        </EstimateNote>
      )}
      <ReasonField value={reason} onChange={setReason} />
    </FormDialog>
  );
}
