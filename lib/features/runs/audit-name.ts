/** A run as the audit log names it: "inv-7 of renewal". */
export const auditName = ({ workflow, key }: { workflow: string; key?: string | null }) =>
  `${key ?? 'A run'} of ${workflow}`;
