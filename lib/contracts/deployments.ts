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
    .object({
      ...sides,
      byStage: z.array(z.object(sides)),
      refusedInputs: z
        .number()
        .describe("Runs that the live version took because the new one's schema refused them"),
      refusedRunId: z.string().nullable().describe('The newest of those'),
    })
    .describe('First outcomes of the runs that started in its stages'),
  canRollBack: z.boolean().describe('While it is active, and after promotion until another deployment'),
  actor: z.string(),
  createdAt: timestamp,
  endedAt: timestamp.nullable(),
});
export type Deployment = z.infer<typeof deployment>;

export const createDeployment = route('POST', '/workflows/:name/deployments', {
  summary: 'Move new runs to a version in stages, and roll back if it fails more',
  access: 'operator',
  params: byWorkflow,
  body: deploymentRequest,
  status: 201,
  response: z.object({ id: z.string(), runId: z.string() }),
});

const { stages, minRunsPerStage, minStageSeconds } = deploymentRequest.shape;
const numberInUrl = (text: unknown) => (typeof text === 'string' && text.trim() ? Number(text) : text);
const numbersInUrl = (text: unknown) => (typeof text === 'string' ? text.split(',').map(numberInUrl) : text);

export const estimateDeployment = route('GET', '/workflows/:name/deployments/estimate', {
  summary: "How long stages would take at the workflow's rate of the last week",
  access: 'viewer',
  params: byWorkflow,
  query: z.strictObject({
    stages: z.preprocess(numbersInUrl, stages),
    minRunsPerStage: z.preprocess(numberInUrl, minRunsPerStage),
    minStageSeconds: z.preprocess(numberInUrl, minStageSeconds),
  }),
  response: z.object({
    runsPerDay: z.number(),
    seconds: z.number().nullable().describe('Null if they would never end'),
    isSlow: z.boolean().describe('They would wait over a day for their runs'),
    message: z.string(),
  }),
});

export const listDeployments = route('GET', '/workflows/:name/deployments', {
  summary: "A workflow's deployments, newest first",
  access: 'viewer',
  params: byWorkflow,
  query: z.strictObject({ ...pageQuery, cursor: z.uuid().optional() }),
  response: listOf(deployment),
});

export const getDeployment = route('GET', '/deployments/:id', {
  summary: "A deployment's stage, evidence and verdict",
  access: 'viewer',
  params: byId,
  response: deployment,
});

const control = z.enum(['promote', 'rollback', 'pause', 'resume']);
export type DeploymentControl = z.infer<typeof control>;

export const controlDeployment = route('POST', '/deployments/:id/:control', {
  summary: 'Promote, roll back, pause or resume. After promotion, `rollback` returns to the previous version',
  access: 'operator',
  params: byId.extend({ control }),
  body: deploymentRequest.pick({ reason: true }).prefault({}),
  response: deployment,
});
