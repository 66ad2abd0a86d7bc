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
