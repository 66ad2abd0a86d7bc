import { Problem } from '@/lib/core/problem';
import type { Endpoint } from '@/lib/features/endpoint';

interface Branch {
  named: Map<string, Branch>;
  parameter?: Branch;
  methods: Map<string, Endpoint>;
}

const newBranch = (): Branch => ({ named: new Map(), methods: new Map() });

/** Finds the endpoint for a path. A fixed segment wins over a parameter, whatever the order of the list. */
export class Router {
  private readonly root = newBranch();

  constructor(endpoints: readonly Endpoint[]) {
    for (const endpoint of endpoints) {
      const { method, path } = endpoint.route;
      let branch = this.root;
      for (const segment of path.split('/')) {
        if (segment.startsWith(':')) branch = branch.parameter ??= newBranch();
        else {
          const next = branch.named.get(segment) ?? newBranch();
          branch.named.set(segment, next);
          branch = next;
        }
      }
      if (branch.methods.has(method)) throw new Error(`${method} ${path} is declared twice`);
      branch.methods.set(method, endpoint);
    }
  }

  find(method: string, path: string): Endpoint | undefined {
    for (const branch of this.matches(path)) {
      const endpoint = branch.methods.get(method === 'HEAD' ? 'GET' : method);
      if (endpoint) return endpoint;
    }
    return undefined;
  }

  methodsAt(path: string): string[] {
    return [...new Set(this.matches(path).flatMap((branch) => [...branch.methods.keys()]))];
  }

  /** The most specific first. */
  private matches(path: string): Branch[] {
    let branches = [this.root];
    for (const segment of path.split('/')) {
      const next: Branch[] = [];
      for (const { named, parameter } of branches) {
        const exact = named.get(segment);
        if (exact) next.push(exact);
        if (parameter && segment) next.push(parameter);
      }
      branches = next;
    }
    return branches;
  }
}

export function readParams(pattern: string, path: string): Record<string, string> {
  const segments = path.split('/');
  const params: Record<string, string> = {};
  pattern.split('/').forEach((part, index) => {
    if (part.startsWith(':')) params[part.slice(1)] = decodeParam(part.slice(1), segments[index] ?? '');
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
