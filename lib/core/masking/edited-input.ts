import { canonicalJson, isJsonObject, type Json, memberOf, stringifyJson } from '../json';
import { formatPath, type Path, Problem } from '../problem';
import { MARKER } from './marker';

/** Refuses a marker that an operator has copied from a run's page, since it would be sent as plain text. */
export function refuseMasks(written: Json, path: string): void {
  const [marker] = MARKER.exec(stringifyJson(written)) ?? [];
  if (!marker) return;
  const message = `holds the mask ${marker}. Give the real value, or a template that reads it`;
  throw Problem.of([{ path, message }]);
}

/**
 * An operator edits an input as it is shown. A masked field that they left alone keeps its real value. A list
 * counts as one field, because nothing says which of its items an edited one used to be.
 */
export function unmaskEdit(
  edited: Json,
  old: { shown: Json | undefined; real: Json | undefined },
  path: Path = ['input'],
): Json {
  const [marker] = MARKER.exec(stringifyJson(edited)) ?? [];
  if (!marker) return edited;
  const { shown, real } = old;
  if (shown !== undefined && real !== undefined && canonicalJson(edited) === canonicalJson(shown))
    return real;
  if (isJsonObject(edited) && !Object.keys(edited).some((key) => MARKER.test(key))) {
    const members = Object.entries(edited).map(([key, member]) => [
      key,
      unmaskEdit(member, { shown: memberOf(shown, key), real: memberOf(real, key) }, [...path, key]),
    ]);
    return Object.fromEntries(members) as Json;
  }
  const message = `holds the mask ${marker}. Leave the whole field as it was, or give the real value`;
  throw Problem.of([{ path: formatPath(path), message }]);
}
