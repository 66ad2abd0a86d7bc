import { isJsonObject, type Json } from '@/lib/core/json';

/** A value of the shape that a JSON Schema plainly describes. It does not follow `$ref` or satisfy a `pattern`. */
export function exampleOf(schema: Json | undefined): Json | undefined {
  if (!isJsonObject(schema)) return undefined;
  const firstOf = (list: Json | undefined) => (Array.isArray(list) ? list[0] : undefined);
  const written = [schema.const, firstOf(schema.examples), firstOf(schema.enum)].find(
    (value) => value !== undefined,
  );
  if (written !== undefined) return written;
  if (isJsonObject(schema.properties)) {
    const members = Object.entries(schema.properties).map(([name, part]) => [name, exampleOf(part)] as const);
    return Object.fromEntries(members.filter(([, value]) => value !== undefined)) as Json;
  }
  const type = firstOf(schema.type) ?? schema.type;
  if (type === 'boolean') return true;
  if (type === 'string') return 'text';
  if (type === 'number' || type === 'integer') return schema.minimum ?? 1;
  return type === 'array' ? [exampleOf(schema.items) ?? 1] : undefined;
}
