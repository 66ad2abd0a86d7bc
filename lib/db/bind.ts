/** Appends a parameter and gives its placeholder. */
export function bind(values: unknown[], value: unknown): string {
  return `$${values.push(value)}`;
}
