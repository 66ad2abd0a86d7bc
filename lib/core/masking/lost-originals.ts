import { ExpressionError, type Scope } from '../expression/compiler';
import { isContainer, type Json, stringifyJson } from '../json';
import { MARKER } from './marker';

function refuseMarker(text: string): void {
  const [marker] = MARKER.exec(text) ?? [];
  if (!marker) return;
  throw new ExpressionError(
    `The value behind ${marker} is needed, but it was encrypted under a secret key that has been lost`,
  );
}

/** For data that a step takes whole. Throws an ExpressionError if a marker is in it. */
export function requireOriginals<Data extends Json | undefined>(data: Data): Data {
  if (data !== undefined) refuseMarker(stringifyJson(data));
  return data;
}

/** Each object keeps its proxy, because steps cache by the identity of their scope's objects. */
const guards = new WeakMap<object, object>();

const THROW_ON_MARKER: ProxyHandler<object> = {
  get: (target, key) => guarded(Reflect.get(target, key) as Json),
  ownKeys(target) {
    Object.keys(target).forEach(refuseMarker);
    return Reflect.ownKeys(target);
  },
};

function guarded<Data extends Json | undefined>(data: Data): Data {
  if (typeof data === 'string') refuseMarker(data);
  if (data === undefined || !isContainer(data)) return data;
  if (!guards.has(data)) guards.set(data, new Proxy(data, THROW_ON_MARKER));
  return guards.get(data) as Data;
}

/** A scope in which reading a marker is an ExpressionError, and all else can be read as before. */
export function guardScope(scope: Scope): Scope {
  return { ...scope, input: guarded(scope.input), item: guarded(scope.item), steps: guarded(scope.steps) };
}
