import type { Chore } from './chore';
import { countEndedDeployments } from './count-ended-deployments';
import { hurryDeployments } from './hurry-deployments';
import { databaseUpkeep } from './database-upkeep';
import { deliverAlertsChore } from './deliver-alerts';
import { expireRecords } from './expire-records';
import { indexRuns } from './index-runs';
import { queueAlertsChore } from './queue-alerts';
import { pruneDestinationsChore } from './prune-destinations';
import { recoveries } from './recoveries';
import { removeOldRuns } from './remove-old-runs';
import { resumeParents } from './resume-parents';
import { schedules } from './schedules';

export const CHORES: Chore[] = [
  databaseUpkeep,
  pruneDestinationsChore,
  recoveries,
  resumeParents,
  schedules,
  queueAlertsChore,
  deliverAlertsChore,
  expireRecords,
  indexRuns,
  removeOldRuns,
  hurryDeployments,
  countEndedDeployments,
];
