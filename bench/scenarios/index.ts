import type { Scenario } from '../support/scenario';
import { admissionScenarios } from './admission';
import { chain3Scenarios } from './chain3';

export const SCENARIOS: Scenario[] = [...chain3Scenarios, ...admissionScenarios];
