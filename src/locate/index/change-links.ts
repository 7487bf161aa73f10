// What ties each of some files to a change.
import { importDistances } from './import-distance.ts';
import { postingsOf } from './postings.ts';
import type { IndexedFile, IndexSnapshot } from './snapshot.ts';
import { termOf } from './terms.ts';
import { changedWith } from './test-links.ts';

export interface ChangedNames {
  paths: readonly string[];
  /** The identifiers of what changed in them. */
  names: readonly string[];
}

export interface ChangeLinks {
  /** 1 if it imports a changed file, 2 or more if through other files. Undefined if no imports lead there. */
  importDistance?: number;
  /** From 0 to 1: the largest share of a changed file's commits that changed this file too. */
  sharedCommits: number;
  /** From 0 to 1: how rare the rarest of the changed names that it mentions is. 0 if it mentions none. */
  mention: number;
}

/** The links of each of `paths`, in their order. */
export function linkToChange(
  snapshot: IndexSnapshot,
  change: ChangedNames,
  paths: readonly string[],
): ChangeLinks[] {
  const indexed = (some: readonly string[]): IndexedFile[] =>
    some.flatMap((path) => snapshot.byPath.get(path) ?? []);
  const distances = importDistances(snapshot, indexed(change.paths));
  const histories = change.paths.map((path) => changedWith(snapshot, path));
  const terms = change.names.map((name) => termOf('name', name));
  const mentions = new Map<string, number>();
  for (const users of postingsOf(indexed(paths), terms)) {
    for (const { file } of users)
      mentions.set(file.path, Math.max(mentions.get(file.path) ?? 0, 1 / Math.sqrt(users.length)));
  }
  return paths.map((path) => {
    const file = snapshot.byPath.get(path);
    return {
      importDistance: (file && distances.get(file)) || undefined,
      sharedCommits: histories.reduce((most, shares) => Math.max(most, shares.get(path) ?? 0), 0),
      mention: mentions.get(path) ?? 0,
    };
  });
}
