import { createContext, useContext } from 'react';
import { hasRole, type Role } from '@/lib/contracts/route';

export const RoleContext = createContext<Role | undefined>(undefined);

/** Why the signed-in user may not do what takes `needed`, if so. The server enforces it either way. */
export function useRoleRefusal(needed: Role | undefined): string | undefined {
  const role = useContext(RoleContext);
  if (!needed || !role || hasRole(role, needed)) return undefined;
  return `This takes the ${needed} role, and yours is ${role}`;
}
