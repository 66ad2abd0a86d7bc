import { parseAsString, useQueryStates } from 'nuqs';
import { useMemo } from 'react';
import { searchOf } from '@/lib/contracts/api-call';
import type { Effect, FailureKind } from '@/lib/core/failure';
import type { Problem } from '@/lib/core/problem';
import { runFilter, type RunFilter } from '@/lib/core/run-filter';
import { validate } from '@/lib/core/validation/validate';
import type { WaitKind } from '@/lib/core/waits';
import { plural } from '@/lib/core/words';
import { formatDayAndTime, shortId } from './format';

export const KIND_LABELS: Record<FailureKind, string> = {
  external_overload: 'Overloaded',
  http_error: 'HTTP error',
  timeout: 'Timeout',
  network: 'Network error',
  bad_response: 'Bad response',
  quota: 'Quota exhausted',
  assertion: 'Assertion',
  expression: 'Expression',
  interrupted: 'Interrupted',
  child_failed: 'Child run failed',
  limit: 'Past a limit',
};

export const EFFECT_LABELS: Record<Effect, string> = {
  none: 'Did not go through',
  unknown: 'May have gone through',
  applied: 'Went through',
};

const WAIT_LABELS: Record<WaitKind, string> = {
  signal: 'a signal',
  timer: 'a timer',
  children: 'child runs',
  destination: 'a destination',
  slot: 'a slot in a loop',
};

export const monitorHref = (filter: RunFilter) => `/${searchOf(filter)}`;

const sentence = (word: string) => word.charAt(0) + word.slice(1).toLowerCase();

type Wording = {
  [Key in keyof RunFilter]-?: [name: string, say: (value: NonNullable<RunFilter[Key]>) => string];
};
const WORDING: Wording = {
  id: ['Run', (ids) => ids.map(shortId).join(', ')],
  incident: ['Incident', shortId],
  status: ['Status', (statuses) => statuses.map(sentence).join(', ')],
  workflow: ['Workflow', (names) => names.join(', ')],
  version: ['Version', (version) => `v${version}`],
  kind: ['Cause', (kinds) => kinds.map((kind) => KIND_LABELS[kind]).join(', ')],
  effect: ['Effect', (effects) => effects.map((effect) => EFFECT_LABELS[effect]).join(', ')],
  destination: ['Destination', String],
  waitingFor: ['Waiting for', (kinds) => kinds.map((kind) => WAIT_LABELS[kind]).join(', ')],
  waitingOn: ['Waiting on', String],
  from: ['Since', formatDayAndTime],
  to: ['Before', formatDayAndTime],
  q: ['Search', String],
  parent: ['Children of', shortId],
  loop: ['Loop', String],
  recovery: ['Recovery', shortId],
  outcome: ['Outcome', (outcome) => outcome.replace('_', ' ')],
};
const KEYS = Object.keys(WORDING) as (keyof RunFilter)[];

/** Each condition of a filter in words. */
export function describeFilter(filter: RunFilter) {
  return KEYS.flatMap((key) => {
    const [name, say] = WORDING[key] as [string, (value: unknown) => string];
    return filter[key] === undefined ? [] : [{ key, name, value: say(filter[key]) }];
  });
}

export function filterWords(filter: RunFilter, exceptRuns = 0): string {
  const conditions = describeFilter(filter).map(({ name, value }) => `${name}: ${value}`);
  const words = conditions.join(' · ') || 'Every run, with no filter';
  return exceptRuns ? `${words}, except ${plural(exceptRuns, 'run')}` : words;
}

const IN_URL = Object.fromEntries(KEYS.map((key) => [key, parseAsString]));

/** Sets the conditions that it is given, and removes those given as `undefined`. `null` removes all. */
export type ChangeFilter = (change: RunFilter | null) => void;

/** The filter in the URL. One that can't be read is a problem, never a wider filter. */
export function useRunFilter(): [RunFilter | Problem, ChangeFilter] {
  const [texts, setTexts] = useQueryStates(IN_URL, { history: 'push' });
  const search = searchOf(texts);
  const filter = useMemo(() => {
    try {
      return validate(runFilter, Object.fromEntries(new URLSearchParams(search)));
    } catch (problem) {
      return problem as Problem;
    }
  }, [search]);
  const change: ChangeFilter = (next) =>
    void setTexts(
      next &&
        Object.fromEntries(Object.entries(next).map(([key, value]) => [key, String(value ?? '') || null])),
    );
  return [filter, change];
}

/** The list with `value` added or removed, and `undefined` in place of an empty one. */
export function toggled<Value>(list: Value[] = [], value: Value): Value[] | undefined {
  const next = list.includes(value) ? list.filter((each) => each !== value) : [...list, value];
  return next.length ? next : undefined;
}

/** A search scans all runs, and a filter on waits the running ones, so they are repeated less often. */
export const pollEveryMs = ({ q, waitingFor, waitingOn }: RunFilter) =>
  q ? 15_000 : waitingFor || waitingOn ? 5000 : 2000;
