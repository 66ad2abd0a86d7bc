import { isJsonObject, parseUserJson, stringifyJson, type Json, type JsonObject } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';

/** One property of an `inputSchema`. A `text` field is sent as typed; the others are read as JSON. */
export interface InputField {
  name: string;
  label: string;
  description?: string;
  required: boolean;
  kind: 'text' | 'number' | 'choice' | 'json';
  choices: Json[];
  initial: string;
}

function kindOf(property: JsonObject): InputField['kind'] {
  if (Array.isArray(property.enum) || property.type === 'boolean') return 'choice';
  if (property.type === 'string') return 'text';
  return property.type === 'integer' || property.type === 'number' ? 'number' : 'json';
}

/** Empty unless the definition's `inputSchema` describes an object by its properties. */
export function inputFields(definition: Json): InputField[] {
  const schema = isJsonObject(definition) ? definition.inputSchema : undefined;
  if (!isJsonObject(schema) || !isJsonObject(schema.properties)) return [];
  return Object.entries(schema.properties).map(([name, written]) => {
    const property = isJsonObject(written) ? written : {};
    const { title, description, default: initial } = property;
    const kind = kindOf(property);
    return {
      name,
      label: typeof title === 'string' ? title : name,
      description: typeof description === 'string' ? description : undefined,
      required: Array.isArray(schema.required) && schema.required.includes(name),
      kind,
      choices: Array.isArray(property.enum) ? property.enum : [true, false],
      initial:
        initial === undefined
          ? ''
          : kind === 'text' && typeof initial === 'string'
            ? initial
            : stringifyJson(initial),
    };
  });
}

function readField({ name, kind }: InputField, text: string): Json {
  if (kind === 'text') return text;
  try {
    return parseUserJson(text);
  } catch (error) {
    const message = kind === 'number' ? 'must be a number such as 1999 or 19.99' : (error as Error).message;
    throw Problem.of([{ path: `input.${name}`, message }]);
  }
}

/** `texts` has one entry for each field. An empty field is left out. Throws a Problem that names the field. */
export function inputFromForm(fields: InputField[], texts: string[]): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field, index) => (texts[index] ? [[field.name, readField(field, texts[index])]] : [])),
  );
}
