import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// Under `next dev`, Turbopack would replace the path with a module id.
const root = dirname(
  createRequire(import.meta.url).resolve(/* turbopackIgnore: true */ 'seawall/package.json'),
);

/** A file of this package, wherever it is installed and whether this code runs from source or bundled. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}
