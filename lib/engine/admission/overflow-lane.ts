/** No destination's name can start so. */
export const OVERFLOW_LANE_PREFIX = '(overflow) ';

/** Where a workflow's runs wait while it has used up its share of a worker. */
export const overflowLaneOf = (workflow: string): string => OVERFLOW_LANE_PREFIX + workflow;

export const isOverflowLane = (lane: string): boolean => lane.startsWith(OVERFLOW_LANE_PREFIX);
