import type { Scenario } from '../support/scenario';
import { admissionScenarios } from './admission';
import { chain3Scenarios } from './chain3';
import { consoleScenarios } from './console';
import { deployScenarios } from './deploy';
import { recoveryScenarios } from './recovery';
import { storageScenarios } from './storage';

export const SCENARIOS: Scenario[] = [
  ...chain3Scenarios,
  ...consoleScenarios,
  ...recoveryScenarios,
  ...storageScenarios,
  ...admissionScenarios,
  ...deployScenarios,
];
