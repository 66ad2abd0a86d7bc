import type { Chore } from './chore';
import { recoveries } from './recoveries';
import { resumeParents } from './resume-parents';

export const CHORES: Chore[] = [recoveries, resumeParents];
