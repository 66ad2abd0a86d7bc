/**
 * Due runs wait for a worker in ready queues (`live_run.queue`), which share each claim. Children have one for each
 * workflow and depth, so that no loop can put a million runs ahead of another workflow's. Batches and files have one
 * for each workflow, for the same reason. All other runs share this one.
 */
export const ROOT_READY_QUEUE = '';

export const readyQueueOf = (workflow: string, depth = 0) =>
  depth === 0 ? ROOT_READY_QUEUE : `${depth} ${workflow}`;

/** `readyQueueOf` in SQL. */
export const readyQueueSql = (workflow: string, depth: string) =>
  `coalesce(${depth} || ' ' || ${workflow}, '${ROOT_READY_QUEUE}')`;

export const batchReadyQueueOf = (workflow: string) => `0 ${workflow}`;

export const workflowOfReadyQueue = (queue: string) => queue.slice(queue.indexOf(' ') + 1);
