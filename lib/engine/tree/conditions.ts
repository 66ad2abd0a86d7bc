// SQL conditions on a run's place in its tree. `run` is an alias of the `run` table.

/** `isBeingUndone` in SQL. */
export const beingUndone = (run: string) => `(${run}.phase = 'undo')`;

/** An action on the run or on an ancestor has stopped its work. An undo is wanted even in an abandoned run. */
export const unwanted = (run: string) => `(${run}.abandoned_by is not null and not ${beingUndone(run)})`;

/** Over `run r`. A scalar subquery is an index lookup, whatever the planner believes about the table. */
export const HAS_CHILDREN = '(select true from run where parent_id = r.id limit 1) is not null';
