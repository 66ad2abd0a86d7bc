import { useState, type ChangeEvent } from 'react';

/** The values of a form's text controls, and `bind(name)` to spread on each control. */
export function useFields<Values extends Record<string, string>>(initial: Values) {
  const [values, setValues] = useState(initial);
  const bind = (name: keyof Values & string) => ({
    name,
    value: values[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      setValues((earlier) => ({ ...earlier, [name]: target.value })),
  });
  return [values, bind] as const;
}

export type Bound = ReturnType<ReturnType<typeof useFields>[1]>;

/** A typed number: undefined for a blank field, and NaN, which every contract refuses, unless it is in plain digits. */
export function typedNumber(text: string): number | undefined {
  if (!text.trim()) return undefined;
  return /^\s*-?(\d+\.?\d*|\.\d+)\s*$/.test(text) ? Number(text) : NaN;
}
