import { Argument, type Command } from 'commander';
import {
  controlDeployment,
  createDeployment,
  type DeploymentRequest,
  getDeployment,
} from '@/lib/contracts/deployments';
import { getWorkflow } from '@/lib/contracts/workflows';
import { isActive } from '@/lib/core/deploy/plan';
import { api, follow } from '../api';
import { filled, number } from '../arguments';
import { EXIT } from '../exit';
import { note, printResult } from '../output';

interface Waiting {
  wait: boolean;
}

async function report(id: string, { wait }: Waiting, wanted = 'PROMOTED'): Promise<void> {
  const deployment = await follow(
    () => api(getDeployment, { params: { id } }),
    ({ status, percent, reason }) => wait && isActive(status) && `${status} at ${percent}%: ${reason}`,
  );
  const { workflow, version, status, reason } = deployment;
  printResult(deployment, `${workflow} version ${version} is ${status}: ${reason}`);
  if (!isActive(status) && status !== wanted) process.exitCode = EXIT.failed;
}

export function addDeployCommands(program: Command): void {
  program
    .command('deploy')
    .description('move new runs to a version in stages, and wait for the verdict')
    .argument('<workflow>', "the workflow's name", filled)
    .argument('[version]', 'the latest unless given', number)
    .option('--stages <percents>', 'such as 5,25,100; 100 switches at once', (text) =>
      text.split(',').map((percent) => number(percent.trim())),
    )
    .option('--min-runs-per-stage <count>', 'finished runs that a stage needs', number)
    .option('--min-stage-seconds <seconds>', 'time that a stage needs', number)
    .option('--max-failure-rate <share>', 'roll back above this, from 0 to 1', number)
    .option('--overdue-seconds <seconds>', 'the age at which an unfinished run counts as failed', number)
    .option('--reason <text>', 'for the audit log')
    .option('--no-wait', 'return once it has begun')
    .action(
      async (name: string, given: number | undefined, options: Waiting & Partial<DeploymentRequest>) => {
        const { stages, minRunsPerStage, minStageSeconds, maxFailureRate, overdueSeconds, reason } = options;
        const version = given ?? (await api(getWorkflow, { params: { name } })).latestVersion;
        const { id } = await api(createDeployment, {
          params: { name },
          body: { version, stages, minRunsPerStage, minStageSeconds, maxFailureRate, overdueSeconds, reason },
        });
        note(`Deployment ${id} has begun. It goes on if this command is interrupted.`);
        await report(id, options);
      },
    );

  program
    .command('deployment')
    .description('follow a deployment, or promote it or roll it back now')
    .argument('<id>', "the deployment's id", filled)
    .addArgument(new Argument('[control]').choices(controlDeployment.params.shape.control.options))
    .option('--reason <text>', 'for the audit log')
    .option('--no-wait', 'show it as it stands')
    .action(
      async (
        id: string,
        control: 'promote' | 'rollback' | undefined,
        options: Waiting & { reason?: string },
      ) => {
        if (control)
          await api(controlDeployment, { params: { id, control }, body: { reason: options.reason } });
        await report(id, options, control === 'rollback' ? 'ROLLED_BACK' : 'PROMOTED');
      },
    );
}
