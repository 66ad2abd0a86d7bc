/** Stands for one of the installation's secrets. */
export const secretMarker = (name: string) => `[secret:${name}]`;

/** Stands for a credential, or for a value that a call names in `sensitive`. */
export const fieldMarker = (field: string) =>
  `[sensitive:${field.replace(/[^\w.-]+/g, '_').slice(0, 60) || 'value'}]`;

export const MARKER = /\[(?:secret|sensitive):[\w.-]+\]/;
