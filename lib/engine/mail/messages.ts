import type { Mail } from '@/lib/run/events';

// Mail is how anything outside a run reaches it: signals, operators' actions and children's outcomes. Only the run's
// owner writes its journal, so others post to the `mail` table, and the commit that journals a message deletes it.
// A message is a `Mail` as JSON text. This file has all the SQL that writes such text or looks inside it.

/** `type` is a message's first key, so this reads only the start of a large one. */
export const mailIs = (message: string, type: Mail['type']) => `starts_with(${message}, '{"type":"${type}"')`;

const NOW_MS = 'floor(extract(epoch from now()) * 1000)';

export const CANCEL_MAIL = `format('{"type":"cancel","at":%s}', ${NOW_MS})`;

/** The `child` mail for a run that an operator has closed. `child` is an alias of its row. */
export const closedChildMail = (child: string) => `json_build_object('type', 'child', 'at', ${NOW_MS},
  'step', ${child}.parent_vertex, 'index', ${child}.item_index, 'status', ${child}.status, 'wrote', true, 'output', null)::text`;

/** PostgreSQL writes JSON with spaces, so `mailIs` takes only a child's own ending, which may hold a large output. */
export const isClosedChildMail = (message: string) => `starts_with(${message}, '{"type" : "child"')`;

/** A child's ending with its output cut off. `output` is the last key of that message, but for its `sealed`. */
export const withoutChildOutput = (message: string) =>
  `split_part(left(${message}, 1000), ',"output":', 1) || ',"output":null,"dropped":true}'`;
