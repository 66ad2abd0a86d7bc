/**
 * Runs that are due wait for a worker in queues, which share each claim. Children have a queue for each workflow and
 * depth, so that no loop can put a million runs ahead of another workflow's. The runs of batches and files have one
 * for each workflow, for the same reason.
 */
export const ROOT_READY_QUEUE = '';

export const readyQueueOf = (workflow: string, depth = 0) =>
  depth === 0 ? ROOT_READY_QUEUE : `${depth} ${workflow}`;

/** The same, from two columns. */
export const readyQueueSql = (workflow: string, depth: string) =>
  `coalesce(${depth} || ' ' || ${workflow}, '${ROOT_READY_QUEUE}')`;

export const batchReadyQueueOf = (workflow: string) => `0 ${workflow}`;

export const workflowOfReadyQueue = (queue: string) => queue.slice(queue.indexOf(' ') + 1);
