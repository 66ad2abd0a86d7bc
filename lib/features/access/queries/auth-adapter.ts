import { prismaAdapter } from 'better-auth/adapters/prisma';
import type { Database } from '@/lib/db/database';

export const authAdapter = (db: Database) => prismaAdapter(db.prisma, { provider: 'postgresql' });
