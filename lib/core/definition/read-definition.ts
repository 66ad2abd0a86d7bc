import { isMap, isScalar, isSeq, LineCounter, parseDocument, type Document } from 'yaml';
import { parseUserJson, type Json } from '../json';
import { formatPath, Problem, type Issue } from '../problem';
import { yamlToJson, YamlFault } from './yaml-to-json';

export interface ReadDefinition {
  definition: Json;
  /** Adds the line and column of each issue's path, or of the nearest thing above it. */
  locate(issues: Issue[]): Issue[];
}

/** The levels above a vertex's data: the definition, `vertices`, the vertex and its `config`. */
const ENVELOPE = 4;

function parseYaml(text: string) {
  const lineCounter = new LineCounter();
  // The library's check for repeated keys takes quadratic time.
  const document = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    schema: 'core',
  });
  const positionOf = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  };
  return { document, positionOf };
}

function childrenOf(node: unknown): { name: PropertyKey; marker: unknown; value: unknown }[] {
  if (isSeq(node)) return node.items.map((value, name) => ({ name, marker: value, value }));
  if (!isMap(node)) return [];
  return node.items.map(({ key, value }) => ({
    name: isScalar(key) ? String(key.value) : '',
    marker: key,
    value,
  }));
}

function offsetOf(document: Document, path: string): number {
  const trail: PropertyKey[] = [];
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (;;) {
    const child = childrenOf(node).find(({ name }) => {
      const prefix = formatPath([...trail, name]);
      return path.startsWith(prefix) && /^$|^[.[]/.test(path.slice(prefix.length));
    });
    if (!child) return offset;
    trail.push(child.name);
    node = child.value;
    offset = (child.marker as { range?: number[] }).range?.[0] ?? offset;
  }
}

/** JSON is YAML too, so one parser places the issues of both. */
function locateIn(text: string, issues: Issue[]): Issue[] {
  const { document, positionOf } = parseYaml(text);
  return issues.map((issue) => ({ ...positionOf(offsetOf(document, issue.path)), ...issue }));
}

function readYaml(text: string): Json {
  const { document, positionOf } = parseYaml(text);
  try {
    return yamlToJson(document, text, ENVELOPE);
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const { line, column } = positionOf(error.offset);
    const message = `Not valid YAML: ${error.message}`;
    throw new Problem(400, `${message} (line ${line}, column ${column})`, [
      { path: '', message, line, column },
    ]);
  }
}

/** Reads JSON or YAML. Throws a Problem with the line and column. */
export function readDefinition(source: string): ReadDefinition {
  const text = source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  if (!text.trim()) throw Problem.of([{ path: '', message: 'The definition is empty', line: 1, column: 1 }]);
  // Broken JSON can be valid YAML that means something else, so what begins as JSON is held to it.
  const isJson = /^\s*\{\s*["}]/.test(text);
  return {
    definition: isJson ? parseUserJson(text, { envelope: ENVELOPE }) : readYaml(text),
    locate: (issues) => locateIn(text, issues),
  };
}
