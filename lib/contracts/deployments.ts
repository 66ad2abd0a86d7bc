import { z } from 'zod';
import { DEFAULT_PLAN, DEPLOYMENT_STATUSES } from '@/lib/core/deploy/plan';
import { versionNumber } from '@/lib/core/fields';
import { byWorkflow, reason } from './fields';
import { byId, listOf, pageQuery, route, timestamp } from './route';

const YEAR_SECONDS = 365 * 86_400;
const PERCENT = 'must be a whole percent from 1 to 100';
const SHARE = 'must be a share from 0 to 1, such as 0.05 for 5%';

export const deploymentRequest = z.strictObject({
  version: versionNumber,
  stages: z
    .array(z.number(PERCENT).int(PERCENT).min(1, PERCENT).max(100, PERCENT))
    .min(1, 'needs at least one stage')
    .max(20, 'holds at most 20 stages')
    .refine(
      (stages) => stages.every((percent, index) => percent > (stages[index - 1] ?? 0)),
      'each stage must be larger than the one before',
    )
    .default(DEFAULT_PLAN.stages)
    .describe('Percent of new runs. `[100]` switches at once'),
  minRunsPerStage: z.number().int().min(0).default(DEFAULT_PLAN.minRunsPerStage),
  minStageSeconds: z.number().min(0).max(YEAR_SECONDS).default(DEFAULT_PLAN.minStageSeconds),
  maxFailureRate: z.number(SHARE).min(0, SHARE).max(1, SHARE).nullable().default(null),
  overdueSeconds: z
    .number()
    .positive()
    .max(YEAR_SECONDS)
    .nullable()
    .default(null)
    .describe('An unfinished run this old counts as failed. By default it follows the live version'),
  reason,
});
export type DeploymentRequest = z.output<typeof deploymentRequest>;

const tally = z.object({
  succeeded: z.number(),
  failed: z.number(),
  overdue: z.number(),
  running: z.number(),
});
const sides = { live: tally, candidate: tally };

export const deployment = z.object({
  id: z.string(),
  runId: z.string().describe('Its run of `gradual_deploy`'),
  workflow: z.string(),
  version: z.number(),
  previousVersion: z.number().describe('The version that was live when it began'),
  status: z.enum(DEPLOYMENT_STATUSES),
  percent: z.number().describe("The new version's share of new runs"),
  reason: z.string().describe('The verdict, in plain words'),
  stages: z.array(z.number()),
  minRunsPerStage: z.number(),
  minStageSeconds: z.number(),
  maxFailureRate: z.number().nullable(),
  overdueSeconds: z.number().nullable(),
  stage: z.number().describe('The index of the stage that it is in, or ended in'),
  stageProgress: z.object({ since: timestamp, finishedRuns: z.number() }),
  evidence: z
    .object({ ...sides, byStage: z.array(z.object(sides)) })
    .describe('First outcomes, as of the last look'),
  canRollBack: z.boolean().describe('While it is active, and after promotion until another deployment'),
  actor: z.string(),
  createdAt: timestamp,
  endedAt: timestamp.nullable(),
});
export type Deployment = z.infer<typeof deployment>;

export const createDeployment = route({
  method: 'POST',
  path: '/workflows/:name/deployments',
  summary: 'Move new runs to a version in stages, and roll back if it fails more',
  access: 'operator',
  params: byWorkflow,
  body: deploymentRequest,
  status: 201,
  response: z.object({ id: z.string(), runId: z.string() }),
});

export const listDeployments = route({
  method: 'GET',
  path: '/workflows/:name/deployments',
  summary: "A workflow's deployments, newest first",
  access: 'viewer',
  params: byWorkflow,
  query: z.strictObject({ ...pageQuery, cursor: z.uuid().optional() }),
  response: listOf(deployment),
});

export const getDeployment = route({
  method: 'GET',
  path: '/deployments/:id',
  summary: "A deployment's stage, evidence and verdict",
  access: 'viewer',
  params: byId,
  response: deployment,
});

export const controlDeployment = route({
  method: 'POST',
  path: '/deployments/:id/:control',
  summary: 'Promote or roll back now. After promotion, `rollback` returns to the previous version',
  access: 'operator',
  params: byId.extend({ control: z.enum(['promote', 'rollback']) }),
  body: deploymentRequest.pick({ reason: true }).prefault({}),
  response: deployment,
});
