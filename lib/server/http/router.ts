import { Problem } from '@/lib/core/problem';
import type { Endpoint } from '@/lib/features/endpoint';

const isParameter = (part: string) => part.startsWith(':');

/** `/runs/:id` has the shape `/runs/~`, which sorts after every fixed segment. */
const shapeOf = ({ route }: Endpoint) => route.path.replace(/:\w+/g, '~');

const matches = (parts: string[], segments: string[]) =>
  parts.length === segments.length &&
  parts.every((part, index) => (isParameter(part) ? segments[index] : part === segments[index]));

/** Finds the endpoint for a path. A fixed segment wins over a parameter, whatever the order of the list. */
export class Router {
  private readonly patterns: { method: string; parts: string[]; endpoint: Endpoint }[];

  constructor(endpoints: readonly Endpoint[]) {
    const names = endpoints.map((endpoint) => `${endpoint.route.method} ${shapeOf(endpoint)}`);
    const repeated = names.find((name, index) => names.indexOf(name) < index);
    if (repeated) throw new Error(`${repeated} is declared twice`);
    this.patterns = endpoints
      .toSorted((a, b) => Number(shapeOf(a) > shapeOf(b)) - Number(shapeOf(a) < shapeOf(b)))
      .map((endpoint) => ({
        method: endpoint.route.method,
        parts: endpoint.route.path.split('/'),
        endpoint,
      }));
  }

  find(method: string, path: string): Endpoint | undefined {
    const [wanted, segments] = [method === 'HEAD' ? 'GET' : method, path.split('/')];
    return this.patterns.find(({ method, parts }) => method === wanted && matches(parts, segments))?.endpoint;
  }

  methodsAt(path: string): string[] {
    const segments = path.split('/');
    const matching = this.patterns.filter(({ parts }) => matches(parts, segments));
    return [...new Set(matching.map(({ method }) => method))];
  }
}

export function readParams(pattern: string, path: string): Record<string, string> {
  const segments = path.split('/');
  const params: Record<string, string> = {};
  pattern.split('/').forEach((part, index) => {
    if (isParameter(part)) params[part.slice(1)] = decodeParam(part.slice(1), segments[index] ?? '');
  });
  return params;
}

function decodeParam(name: string, segment: string): string {
  // No stored name holds a NUL, and PostgreSQL refuses even to compare one.
  if (segment.includes('%00')) throw Problem.of([{ path: name, message: 'must not hold a NUL' }]);
  try {
    return decodeURIComponent(segment);
  } catch {
    throw Problem.of([{ path: name, message: 'is not percent-encoded UTF-8' }]);
  }
}
