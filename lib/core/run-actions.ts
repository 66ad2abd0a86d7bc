import type { RunStatus } from './status';

/** A run goes `forward` until its Undo begins. From then on it sends only undo calls. */
export type Phase = 'forward' | 'undo';

/** What an operator can do to a run. `continue` and `close` are the two modes of Resolve. */
export type RunAction = 'retry' | 'continue' | 'close' | 'start_over' | 'undo' | 'cancel';

export interface ActionRules {
  appliesTo: readonly RunStatus[];
  /** The action can lead to requests, so a recovery paces it. */
  sends: boolean;
  /**
   * How the action treats a run that is abandoned. `resumes` does more of the run's own work, so it takes such a
   * run only to go on with an undo. `replaces` does that work anew, so it takes only a run that was abandoned by
   * an action on the run itself. `ends` takes any.
   */
  work: 'resumes' | 'replaces' | 'ends';
  /** The status that the run gets at once. Without one, the run reads the action as mail, and ends by itself. */
  retiresAs?: RunStatus;
  /**
   * The descendants that are no longer wanted, at any depth: `all`, or those of the `loop` that is resolved. Each
   * is marked for good, and those that are running are cancelled. A descendant that is being undone goes on.
   */
  abandons: 'none' | 'loop' | 'all';
  /** The status that the red ones among those get. Without one they stay red, for a person to close or undo. */
  retiresRedAs?: RunStatus;
  /** The descendants that get the same action, in the same recovery. */
  brings: 'none' | 'failed' | 'all';
  /** The run waits for those of its children that the same recovery acts on. */
  childrenFirst: boolean;
  /** What the run's parent hears. A red parent goes on by itself once no child holds it up, unless it is abandoned. */
  tellsParent: 'its ending' | 'that it is resolved' | "its successor's ending";
}

/** What each action does to a run, to its descendants and to its parent. docs/recovery.md says the same in words. */
export const ACTION_RULES: Record<RunAction, ActionRules> = {
  retry: {
    appliesTo: ['FAILED'],
    sends: true,
    work: 'resumes',
    abandons: 'none',
    brings: 'failed',
    childrenFirst: true,
    tellsParent: 'its ending',
  },
  continue: {
    appliesTo: ['FAILED'],
    sends: true,
    work: 'resumes',
    abandons: 'loop',
    retiresRedAs: 'RESOLVED',
    brings: 'none',
    childrenFirst: true,
    tellsParent: 'its ending',
  },
  close: {
    appliesTo: ['FAILED'],
    sends: false,
    work: 'ends',
    retiresAs: 'RESOLVED',
    abandons: 'all',
    retiresRedAs: 'RESOLVED',
    brings: 'none',
    childrenFirst: false,
    tellsParent: 'that it is resolved',
  },
  start_over: {
    appliesTo: ['FAILED', 'CANCELLED', 'UNDONE'],
    sends: true,
    work: 'replaces',
    retiresAs: 'SUPERSEDED',
    abandons: 'all',
    retiresRedAs: 'SUPERSEDED',
    brings: 'none',
    childrenFirst: false,
    tellsParent: "its successor's ending",
  },
  undo: {
    appliesTo: ['FAILED', 'CANCELLED', 'SUCCEEDED'],
    sends: true,
    work: 'ends',
    abandons: 'all',
    brings: 'all',
    childrenFirst: true,
    tellsParent: 'its ending',
  },
  cancel: {
    appliesTo: ['RUNNING'],
    sends: false,
    work: 'ends',
    abandons: 'all',
    brings: 'none',
    childrenFirst: false,
    tellsParent: 'its ending',
  },
};
