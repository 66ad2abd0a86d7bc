import { z } from 'zod';
import { storableText } from '@/lib/core/fields';

export const MAX_REASON_LENGTH = 2000;

export const reason = storableText.max(MAX_REASON_LENGTH).default('');
export const displayName = storableText.trim().min(1, 'is required').max(100);
export const byWorkflow = z.object({ name: storableText });

export const issue = z.object({
  path: z.string(),
  message: z.string(),
  line: z.number().optional(),
  column: z.number().optional(),
});
