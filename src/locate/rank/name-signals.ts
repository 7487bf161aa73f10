// Signals from the symbols, files and stack frames that the issue names.
import { posix } from 'node:path';
import { addTo, modulesEndingIn } from '../index/graph.ts';
import { perSnapshot, type IndexedFile, type Snapshot } from '../index/snapshot.ts';
import { termOf } from '../index/terms.ts';
import type { Clues, Frame } from './clues.ts';
import { add, addToUnits, postingsOf, raise, rarity, type Scores, type UnitScores } from './scores.ts';

/** A name counts for less the more files define it, and the more files use it. */
export function matchNames({ files }: Snapshot, names: Clues['names']): { files: Scores; units: UnitScores } {
  const sources = files.filter(({ role }) => role === 'source');
  const found = { files: new Map() as Scores, units: new Map() as UnitScores };
  for (const [name, weight] of names) {
    const definers = postingsOf(sources, termOf('defined', name));
    if (definers.length === 0) continue;
    const users = postingsOf(files, termOf('name', name)).length;
    const worth = (weight * rarity(users, files.length)) / rarity(0, files.length) / definers.length;
    for (const posting of definers) {
      add(found.files, posting.file, worth);
      addToUnits(found.units, posting, worth);
    }
  }
  return found;
}

const filesByName = perSnapshot(({ files }) => {
  const byName = new Map<string, IndexedFile[]>();
  for (const file of files) addTo(byName, posix.basename(file.path), file);
  return byName;
});

/** The files that share the longest ending with a path from someone else's machine, or from an address. */
function filesAt(snapshot: Snapshot, path: string): { files: IndexedFile[]; certainty: number } {
  const parts = path.split('/').filter((part) => !/^\.*$/.test(part));
  let files = filesByName(snapshot).get(parts.at(-1) ?? '') ?? [];
  let matched = 1;
  for (; matched < parts.length; matched++) {
    const ending = `/${parts.slice(-matched - 1).join('/')}`;
    const closer = files.filter((file) => `/${file.path}`.endsWith(ending));
    if (closer.length === 0) break;
    files = closer;
  }
  const whole = files.filter((file) => file.path === parts.slice(-matched).join('/'));
  if (whole.length > 0) return { files: whole, certainty: 1 };
  // The same name in other directories is more likely another project's file.
  return { files, certainty: (matched === 1 && parts.length > 1 ? 0.2 : 1) / files.length };
}

export function matchPaths(snapshot: Snapshot, clues: Clues): { paths: Scores; modules: Scores } {
  const paths: Scores = new Map();
  const modules: Scores = new Map();
  for (const path of clues.paths) {
    const { files, certainty } = filesAt(snapshot, path);
    for (const file of files) raise(paths, file, certainty);
    if (files.length > 0) continue;
    // `a.b.C.method` names the module `a/b`.
    const parts = path.split(/[./]/).slice(0, 12);
    for (let length = parts.length; length > 1; length--) {
      const named = modulesEndingIn(snapshot, `/${parts.slice(0, length).join('/')}`);
      for (const file of named) raise(modules, file, 1 / named.length);
      if (named.length > 0) break;
    }
  }
  return { paths, modules };
}

export interface FrameMatch extends Pick<Frame, 'line'> {
  file: IndexedFile;
  score: number;
}

/** The nearer a frame is to the error, among those in this repository, the more it counts. */
export function matchFrames(snapshot: Snapshot, clues: Clues): FrameMatch[] {
  const passed = new Set<IndexedFile>();
  return clues.frames.flatMap(({ path, line }) => {
    const { files, certainty } = filesAt(snapshot, path);
    if (certainty >= 0.5) for (const file of files) if (file.role === 'source') passed.add(file);
    const score = certainty / Math.sqrt(Math.max(1, passed.size));
    return files.map((file) => ({ file, line, score }));
  });
}
