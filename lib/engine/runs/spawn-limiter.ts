import { SizedCache } from '@/lib/core/sized-cache';
import { ROOT_READY_QUEUE, workflowOfReadyQueue } from '../claims/ready-queues';

/** For each ready queue. It is bounded because all other changes wait behind the commit that stores these children. */
const MOST_UNCOMMITTED = 500;

/** A loop's request to start some children. */
export interface SpawnPlace {
  admitted: Promise<void>;
  /** Gives the room back, or stops waiting for it, which also resolves `admitted`. */
  leave(): void;
}

interface Request {
  parentQueue: string;
  count: number;
  admit: () => void;
}

interface Line {
  waiting: Set<Request>;
  uncommitted: number;
}

/**
 * Paces the loops of one worker. A loop starts children only while few are on their way into the same queue, and
 * while workers keep up with that queue. Parents that would only wait here are not claimed. So nested loops finish
 * their inner runs before they begin more outer ones, and a tree of millions has few runs that wait for a worker.
 */
export class SpawnLimiter {
  private readonly lines = new Map<string, Line>();
  private readonly waitingParents = new Map<string, number>();
  private backlogs = new Set<string>();
  private overflowing = new Set<string>();
  private readonly fullTrees = new SizedCache<true>(1000);

  /** `onUnblocked`: a queue has left `blockedQueues`. */
  constructor(private readonly onUnblocked: () => void) {}

  /** The ready queues of the parents that wait here. The root queue serves all workflows, so it is never blocked. */
  get blockedQueues(): string[] {
    return [...this.waitingParents.keys()].filter((queue) => queue !== ROOT_READY_QUEUE);
  }

  enter(parentQueue: string, childQueue: string, count: number): SpawnPlace {
    const line = this.lines.get(childQueue) ?? { waiting: new Set<Request>(), uncommitted: 0 };
    this.lines.set(childQueue, line);
    let admit = () => {};
    const admitted = new Promise<void>((resolve) => (admit = resolve));
    const request = { parentQueue, count, admit };
    if (line.waiting.size === 0 && this.hasRoom(childQueue, line)) {
      this.admit(line, request);
    } else {
      line.waiting.add(request);
      this.countWaiting(parentQueue, 1);
    }
    let hasLeft = false;
    const leave = () => {
      if (hasLeft) return;
      hasLeft = true;
      if (line.waiting.has(request)) this.admit(line, request);
      line.uncommitted -= count;
      this.serve(childQueue, line);
    };
    return { admitted, leave };
  }

  /** Takes the ready queues that the last claim did not empty, and the workflows with runs in an overflow queue. */
  noteBacklogs(queues: string[], overflowing: string[] = []): void {
    this.overflowing = new Set(overflowing);
    this.backlogs = new Set(queues);
    for (const [queue, line] of this.lines) this.serve(queue, line);
  }

  noteFullTree(rootId: string): void {
    this.fullTrees.set(rootId, true);
  }

  isFull(rootId: string): boolean {
    return this.fullTrees.get(rootId) ?? false;
  }

  private hasRoom(queue: string, line: Line): boolean {
    const isBehind = this.backlogs.has(queue) || this.overflowing.has(workflowOfReadyQueue(queue));
    return line.uncommitted < MOST_UNCOMMITTED && !isBehind;
  }

  private serve(queue: string, line: Line): void {
    for (const request of line.waiting) {
      if (!this.hasRoom(queue, line)) return;
      this.admit(line, request);
    }
    if (line.uncommitted === 0) this.lines.delete(queue);
  }

  private admit(line: Line, request: Request): void {
    if (line.waiting.delete(request)) this.countWaiting(request.parentQueue, -1);
    line.uncommitted += request.count;
    request.admit();
  }

  private countWaiting(queue: string, change: number): void {
    const count = (this.waitingParents.get(queue) ?? 0) + change;
    if (count > 0) return void this.waitingParents.set(queue, count);
    this.waitingParents.delete(queue);
    if (queue !== ROOT_READY_QUEUE) this.onUnblocked();
  }
}
