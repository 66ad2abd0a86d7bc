import { bulkRetryScenarios } from '../admission/bulk-retry';
import { isolationScenarios } from '../admission/isolation';
import { troubleScenarios } from '../admission/trouble';

export const admissionScenarios = [...bulkRetryScenarios, ...troubleScenarios, ...isolationScenarios];
