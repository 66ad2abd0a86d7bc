import { bulkRetryScenarios } from '../admission/bulk-retry';
import { doubtScenarios } from '../admission/doubts';
import { isolationScenarios } from '../admission/isolation';
import { troubleScenarios } from '../admission/trouble';

export const admissionScenarios = [
  ...bulkRetryScenarios,
  ...troubleScenarios,
  ...doubtScenarios,
  ...isolationScenarios,
];
