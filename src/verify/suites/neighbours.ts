import { posix } from 'node:path';
import { countEach } from '../../base/collections.ts';
import { isDocumentation, isNamedLikeTests } from '../../git/path-kinds.ts';
import type { Change, Patch, Repository } from '../../git/repository.ts';
import { canNarrow } from './narrowing.ts';
import type { Outcomes } from './outcomes.ts';

/** The nearest tests' largest share of the suite. They run four times, and must cost well under half a full run. */
const NEAREST_SHARE = 0.05;
const VAGUE_NAMES = /^(__init__|index|mod|main|lib|base|core|utils?|tests?)$/;

/** Whether the reporters can narrow every runner of this command to some test files. */
export function canSelect({ run }: Outcomes): boolean {
  return canNarrow(run, 'files');
}

/** The changed files that may hold tests. A new file of any name may be where the runner looks for them. */
export function changedTestFiles(changes: readonly Change[], known: ReadonlyMap<string, unknown>): string[] {
  const holders = changes.filter(
    ({ path, before }) => known.has(path) || isNamedLikeTests(path) || (!before && /test|spec/i.test(path)),
  );
  return [...new Set(holders.map(({ path }) => path))];
}

/** The test files that the patch changes, and a few that are named after what it changes. */
export async function findNearest(repository: Repository, patch: Patch, base: Outcomes): Promise<string[]> {
  const sizes = countEach(base.tests.flatMap(({ file }) => file || []));
  const changedPaths = patch.changes.map(({ path }) => path);
  const paths = [...(await repository.listFiles(patch.baseTree)).map(({ path }) => path), ...changedPaths];
  const holdsTests = (path: string): boolean => sizes.has(path) || isNamedLikeTests(path);
  const testFiles = [...new Set(paths)].filter((path) => holdsTests(path) && !path.includes('\n'));
  const others = changedPaths.filter((path) => !isNamedLikeTests(path) && !isDocumentation(path));
  const namesakes = testFiles
    .map((path) => ({ path, score: Math.max(0, ...others.map((other) => nameSimilarity(path, other))) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);

  const nearest = new Set(changedTestFiles(patch.changes, sizes));
  const sizeOf = (files: Iterable<string>): number =>
    [...files].reduce((sum, path) => sum + (sizes.get(path) ?? base.tests.length / testFiles.length), 0);
  for (const [index, { path }] of namesakes.slice(0, 5).entries()) {
    const fits = sizeOf(new Set([...nearest, path])) <= base.tests.length * NEAREST_SHARE;
    if (fits || (index === 0 && nearest.size === 0)) nearest.add(path);
  }
  return [...nearest];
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
