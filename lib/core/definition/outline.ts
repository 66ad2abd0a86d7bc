import { isJsonObject, type Json } from '../json';
import { LIMITS } from '../limits';

const isText = (value: Json | undefined) => typeof value === 'string';

/** A definition's name and graph, as far as they can be read from a draft with faults in it. */
export function outlineOf(definition: Json) {
  const { name, vertices } = isJsonObject(definition) ? definition : {};
  const written = Object.entries(isJsonObject(vertices) ? vertices : {}).slice(0, LIMITS.vertices);
  return {
    name: isText(name) ? name : null,
    vertices: written.map(([name, vertex]) => {
      const { type, after } = isJsonObject(vertex) ? vertex : {};
      return {
        name,
        type: isText(type) ? type : '',
        after: Array.isArray(after) ? after.filter(isText) : [],
      };
    }),
  };
}
