/** No destination's name can start with this, so the two kinds of wait queue cannot collide. */
export const OVERFLOW_QUEUE_PREFIX = '(overflow) ';

/** The wait queue for the runs of a workflow that has used up its share of a worker. */
export const overflowQueueOf = (workflow: string): string => OVERFLOW_QUEUE_PREFIX + workflow;

export const isOverflowQueue = (waitQueue: string): boolean => waitQueue.startsWith(OVERFLOW_QUEUE_PREFIX);
