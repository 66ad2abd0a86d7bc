/** The run's `output` template fails, and is resolved, under this name. No vertex can have it. */
export const OUTPUT_STEP = '(output)';

/** What goes wrong in Seawall itself turns one run red under this name, and holds up no other. */
export const ENGINE_STEP = '(engine)';

export const undoStepOf = (vertex: string) => `undo:${vertex}`;

export const isUndoStep = (step: string) => step.startsWith('undo:');

/** An Undo stops under this name while a child's undo is red or was cancelled. */
export const UNDO_CHILDREN_STEP = undoStepOf('(children)');
