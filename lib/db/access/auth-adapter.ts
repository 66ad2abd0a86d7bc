import { prismaAdapter } from 'better-auth/adapters/prisma';
import type { Database } from '../database';

export const authAdapter = (db: Database) => prismaAdapter(db.prisma, { provider: 'postgresql' });
