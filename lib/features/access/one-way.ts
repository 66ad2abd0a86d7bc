import { hash, randomBytes } from 'node:crypto';

export const randomToken = (): string => randomBytes(32).toString('base64url');

/** A fast hash is enough: unlike a password, a token has 256 random bits. */
export const hashToken = (token: string): string => hash('sha256', token, 'base64url');
