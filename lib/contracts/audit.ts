import { z } from 'zod';
import { storableText } from '@/lib/core/fields';
import { json, listOf, numberedPageQuery, route, timestamp } from './route';

const auditEntry = z.object({
  id: z.string(),
  at: timestamp,
  actor: z.string(),
  action: z.string().describe('`recovery.retry`, `workflow.publish`, `secret.set` and so on'),
  subject: z.string().describe('The id or name of what was acted on'),
  subjectName: z.string().nullable().describe('The subject in words, for a recovery or a run'),
  reason: z.string(),
  detail: json,
});
export type AuditEntry = z.infer<typeof auditEntry>;

export const listAudit = route('GET', '/audit', {
  summary: 'Who did what, newest first',
  access: 'viewer',
  query: z.strictObject({ ...numberedPageQuery, q: storableText.trim().max(200).optional() }),
  response: listOf(auditEntry),
});
