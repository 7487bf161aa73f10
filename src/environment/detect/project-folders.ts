import { posix } from 'node:path';
import { isAuxiliary } from './folder.ts';
import { unique } from './manifest.ts';
import type { Ecosystem } from './plan.ts';

type Marks = Pick<Ecosystem, 'manifests' | 'manifestPattern' | 'rootOf' | 'isProject'>;

export function isManifest({ manifests, manifestPattern }: Marks, path: string): boolean {
  return manifests.includes(posix.basename(path)) || (manifestPattern?.test(path) ?? false);
}

/**
 * The folders that these manifests make projects, in their order. `.` is the top.
 *
 * @param paths Every file of the tree.
 */
export function projectFolders(
  ecosystem: Marks,
  manifests: readonly string[],
  paths: readonly string[],
): string[] {
  const every = ecosystem.rootOf
    ? paths.filter((path) => isManifest(ecosystem, path) && !isAuxiliary(path))
    : [];
  const folders = manifests.map((file) => ecosystem.rootOf?.(file, every) ?? posix.dirname(file));
  const { isProject } = ecosystem;
  if (!isProject || folders.length === 0) return unique(folders);
  const all = new Set(paths);
  return unique(folders).filter((folder) => isProject(folder === '.' ? '' : `${folder}/`, all));
}
