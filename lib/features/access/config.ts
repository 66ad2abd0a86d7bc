import type { Role } from '@/lib/contracts/route';

export interface OidcConfig {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  defaultRole?: Role;
  trustEmail: boolean;
}

/** The settings that decide who may call. lib/server/config.ts reads them. */
export interface AccessConfig {
  adminToken?: string;
  proxyHops: number;
  oidc?: OidcConfig;
  isDemo: boolean;
}
