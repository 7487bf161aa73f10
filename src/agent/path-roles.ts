import { formatOf, roleOf, type Role } from '../locate/index/file-kinds.ts';

/** From the path alone. */
export function roleOfPath(path: string): Role {
  return roleOf(path, formatOf(path), () => false);
}
