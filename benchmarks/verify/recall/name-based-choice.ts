// The baseline: how Fixwright chose up to 40 test files by their names, before it ranked them by evidence.
import { posix } from 'node:path';
import { isDocumentation, isNamedLikeTests } from '../../../src/git/path-kinds.ts';
import type { Patch, Repository } from '../../../src/git/repository.ts';
import { grepFiles } from '../../../src/verify/changes/trees.ts';

const MOST_FILES = 40;
const VAGUE_NAMES = /^(__init__|index|mod|main|lib|base|core|utils?|tests?)$/;

/** For a patch that changes no test. */
export async function chooseByName(repository: Repository, patch: Patch): Promise<string[]> {
  const testFiles = (await repository.listFiles(patch.baseTree))
    .map(({ path }) => path)
    .filter(isNamedLikeTests);
  const changed = patch.changes.map(({ path }) => path).filter((path) => !isDocumentation(path));
  const ranked = (score: (test: string, other: string) => number): string[] =>
    testFiles
      .map((path) => ({ path, score: Math.max(0, ...changed.map((other) => score(path, other))) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ path }) => path);
  const input = changed.map((path) => `${subjectOf(path)}\n`).join('');
  const mentioning = new Set(
    await grepFiles(repository, patch.tree, ['-w', '--fixed-strings', '-f', '-'], { input }),
  );
  const around = ranked((test, other) => {
    const score = 2 * Number(mentioning.has(test)) + 2 * Number(isBeside(test, other));
    return score && score + sharedFolders(test, other) / 10;
  });
  return [...new Set([...ranked(nameSimilarity), ...around])].slice(0, MOST_FILES);
}

/** What a file is about: `cart` for cart.py, cart/index.js, test_cart.py, cart.spec.ts and CartTest.java. */
function subjectOf(path: string): string {
  const name = posix
    .basename(path)
    .replace(/\..*/, '')
    .replace(/^(unit)?test_|[_-](tests?|spec)$|(?<=.)Tests?$/, '');
  const folder = posix.dirname(path);
  return VAGUE_NAMES.test(name) && folder !== '.' ? subjectOf(folder) : name;
}

function nameSimilarity(test: string, other: string): number {
  const nameOf = (path: string): string => subjectOf(path).replace(/^_+/, '').toLowerCase();
  return nameOf(test) === nameOf(other) ? 1 + sharedFolders(test, other) : 0;
}

function sharedFolders(a: string, b: string): number {
  const folders = new Set(posix.dirname(a).split('/'));
  return posix
    .dirname(b)
    .split('/')
    .filter((name) => folders.has(name)).length;
}

/** In the same folder, or in a test folder directly below it. */
function isBeside(test: string, other: string): boolean {
  const folder = posix.dirname(test);
  const home = posix.dirname(other);
  return folder === home || (posix.dirname(folder) === home && /test|spec/i.test(posix.basename(folder)));
}
