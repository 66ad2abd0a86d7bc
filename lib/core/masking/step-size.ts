import { isContainer, type Json, type JsonObject } from '../json';
import { roughSize } from '../large-value';

/** About a millisecond of masking. */
const STEP_LENGTH = 16 * 1024;

/** Whether a value is better masked member by member. */
export const isManySteps = (value: Json): value is Json[] | JsonObject =>
  isContainer(value) && roughSize(value, STEP_LENGTH) >= STEP_LENGTH;
