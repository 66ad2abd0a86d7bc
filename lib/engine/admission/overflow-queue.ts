/** No destination's name can start so. */
export const OVERFLOW_QUEUE_PREFIX = '(overflow) ';

/** Where a workflow's runs wait while it has used up its share of a worker. */
export const overflowQueueOf = (workflow: string): string => OVERFLOW_QUEUE_PREFIX + workflow;

export const isOverflowQueue = (waitQueue: string): boolean => waitQueue.startsWith(OVERFLOW_QUEUE_PREFIX);
