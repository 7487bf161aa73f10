// How far each file is from some changed files, by the imports that lead to them.
import { posix } from 'node:path';
import { blobDetailsOf, findTerm } from './blob-index.ts';
import { importedBy, isPackageFile } from './graph.ts';
import { addTo, perSnapshot, type IndexedFile, type IndexSnapshot } from './snapshot.ts';
import { termOf } from './terms.ts';

/** Importing a package for its other names is a weaker link than any other import. */
const THROUGH_PACKAGE = 2;
/** In these languages, the files of one package use each other with no import. */
const IMPLICIT_IMPORTS = ['go', 'java', 'c-sharp'];

/** Java keeps one package's source and tests in two trees, so a package goes by its last folder. */
const packageOf = ({ path, format }: IndexedFile): string =>
  `${format}\0${format === 'java' ? posix.basename(posix.dirname(path)) : posix.dirname(path)}`;

const graphOf = perSnapshot((snapshot) => {
  const importers = new Map<IndexedFile, IndexedFile[]>();
  const packages = new Map<string, IndexedFile[]>();
  for (const file of snapshot.files) {
    if (['prose', 'data', 'binary', 'text'].includes(file.format)) continue;
    for (const imported of importedBy(snapshot, file)) addTo(importers, imported, file);
    if (IMPLICIT_IMPORTS.includes(file.format)) addTo(packages, packageOf(file), file);
  }
  return { importers, packages, users: new Map<IndexedFile, IndexedFile[]>() };
});

/** The files that import this one, and those that use its names from a package that re-exports or holds it. */
function usersOf(snapshot: IndexSnapshot, file: IndexedFile): IndexedFile[] {
  const { importers, packages, users } = graphOf(snapshot);
  const known = users.get(file);
  if (known) return known;
  const direct = importers.get(file) ?? [];
  const reached = new Set(direct);
  for (const { path } of reached) {
    const exporter = isPackageFile(path) ? snapshot.byPath.get(path) : undefined;
    for (const importer of (exporter && importers.get(exporter)) ?? []) reached.add(importer);
  }
  const candidates = [...[...reached].slice(direct.length), ...(packages.get(packageOf(file)) ?? [])];
  const names = candidates.length > 0 ? exportedNames(file) : [];
  const naming = candidates.filter(({ index }) => names.some((name) => findTerm(index, name) >= 0));
  users.set(file, [...direct, ...naming]);
  return [...direct, ...naming];
}

function exportedNames({ index }: IndexedFile): number[] {
  return blobDetailsOf(index)
    .symbols.filter(({ name, qualifiedName, kind }) => name === qualifiedName && kind !== 'test')
    .map(({ name }) => termOf('name', name));
}

/**
 * 1 for a file that imports a changed file, and at least 1 more for each file between them. A step through a file
 * that many import is longer, since it says little about any one of them.
 */
export function importDistances(
  snapshot: IndexSnapshot,
  changed: readonly IndexedFile[],
): Map<IndexedFile, number> {
  const distances = new Map(changed.map((file) => [file, 0]));
  const pending = new Set(changed);
  for (const file of pending) {
    pending.delete(file);
    const own = distances.get(file) ?? 0;
    const users = usersOf(snapshot, file);
    const detour = Math.log10(users.length) / 2 + (isPackageFile(file.path) ? THROUGH_PACKAGE : 0);
    const distance = own === 0 ? 1 : own + 1 + detour;
    for (const user of users) {
      if (distance >= (distances.get(user) ?? Infinity)) continue;
      distances.set(user, distance);
      pending.add(user);
    }
  }
  return distances;
}
