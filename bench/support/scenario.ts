export interface Figure {
  what: string;
  value: number | string;
  unit?: string;
  /** The target, if it has one. */
  atMost?: number;
  atLeast?: number;
}

export type Report = (figure: Figure) => void;

export const DATABASES = ['postgres', 'embedded'] as const;
export type DatabaseKind = (typeof DATABASES)[number];

export interface Scenario {
  /** `group:name`. Naming the group runs all of it. */
  name: string;
  summary: string;
  /** It takes many minutes, so it runs only when it is named. */
  long?: boolean;
  /**
   * `size` scales the work: 1 is the documented size. Each figure is printed as it is reported. A scenario that
   * plays on both databases plays only on `database`, if that is given. A seeded one plays only `seed`.
   */
  run(options: { size: number; report: Report; database?: DatabaseKind; seed?: number }): Promise<void>;
}
