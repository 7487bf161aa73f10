import { formatOf, roleOf, type Role } from '../locate/index/file-kinds.ts';

export const ROLE_ORDER: readonly Role[] = ['source', 'test', 'docs', 'data', 'derived'];

/** From the path alone. */
export function roleOfPath(path: string): Role {
  return roleOf(path, formatOf(path), () => false);
}
