/**
 * A run goes `forward` until its Undo begins, and is being undone from then on, whatever its status. It then sends
 * only undo calls. Posting the `undo` mail sets the run's `phase`, and reading that mail sets `undoing` in its state.
 */
export type Phase = (typeof PHASES)[number];
export const PHASES = ['forward', 'undo'] as const;

export const isBeingUndone = ({ phase }: { phase?: Phase }) => phase === 'undo';
