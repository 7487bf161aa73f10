// Which tests exercise which source files.
import { posix } from 'node:path';
import { isNamedLikeTests } from '../../git/path-kinds.ts';
import { definersOf, importedBy, modulePathOf, sharedDepth } from './graph.ts';
import { postingsOf } from './postings.ts';
import { addTo, perSnapshot, type IndexedFile, type IndexSnapshot } from './snapshot.ts';
import { stemsOf, termOf } from './terms.ts';

const TEST_WORDS = new Set(stemsOf('test tests spec unittest it tb e2e src lib'));
/** Only this many candidate tests have their imports resolved. */
const SHORTLIST = 30;
const MAX_NAMES = 60;

const wordsOf = (path: string): string[] =>
  stemsOf(path.replaceAll('_', ' ')).filter((word) => !TEST_WORDS.has(word));

/** What a file is about: `split` for `tests/test_split.py`, `SplitTest.java` and `split/tests.py` alike. */
export function topicOf(path: string): string {
  for (const part of modulePathOf(path).split('/').reverse()) {
    const subject = wordsOf(part.replace(/(?<=[a-z\d])(?=[A-Z])/g, ' ')).join('');
    if (subject) return subject;
  }
  return '';
}

const testFiles = perSnapshot(({ files }) =>
  files
    .filter(({ role, format }) => role === 'test' && !['prose', 'data', 'binary'].includes(format))
    .filter(({ path, index }) => index.length > 0 && !/(^|\/)(conftest|__init__)\.py$/.test(path))
    .map((file) => ({ file, subject: topicOf(file.path), isCase: isNamedLikeTests(file.path) })),
);

const commitsByPath = perSnapshot(({ history }) => {
  const commits = new Map<string, string[][]>();
  // The oldest commit may be the one that added everything.
  for (const { paths } of history.slice(0, -1)) for (const path of paths) addTo(commits, path, paths);
  return commits;
});

/** For each other file, the share of this one's commits that changed it too, discounted when those are few. */
export function changedWith(snapshot: IndexSnapshot, path: string): Map<string, number> {
  const commits = commitsByPath(snapshot).get(path) ?? [];
  const shares = new Map<string, number>();
  for (const other of commits.flat()) shares.set(other, (shares.get(other) ?? 0) + 1 / (commits.length + 2));
  shares.delete(path);
  return shares;
}

/**
 * Best first: named after the file, importing it, changed together with it, and using the names that it defines.
 * `relevance`, from 0 to 1, lets an issue choose among them.
 */
export function nearestTests(
  snapshot: IndexSnapshot,
  source: IndexedFile,
  limit: number,
  relevance: (test: IndexedFile) => number = () => 0,
): string[] {
  const subject = topicOf(source.path);
  const together = changedWith(snapshot, source.path);
  const usage = usageOf(snapshot, source);
  const directories = wordsOf(posix.dirname(source.path));
  const best = <T extends { score: number }>(scored: T[], count: number): T[] =>
    scored.sort((a, b) => b.score - a.score).slice(0, count);
  const closeness = ({ path }: IndexedFile): number => {
    if (sharedDepth(path, source.path) === source.path.split('/').length - 1) return 1;
    const words = wordsOf(posix.dirname(path));
    return directories.filter((word) => words.includes(word)).length / (directories.length || 1);
  };
  const candidates = testFiles(snapshot)
    .filter(({ file }) => file !== source)
    .map(({ file, isCase, subject: tested }) => {
      const named = tested === subject ? 0.6 + 0.6 * closeness(file) : 0;
      return { file, isCase, score: named + 2 * (together.get(file.path) ?? 0) + (usage.get(file) ?? 0) };
    });
  const linked = best(candidates, SHORTLIST)
    .map((test) => ({
      ...test,
      score: test.score + 0.4 * Number(importedBy(snapshot, test.file).includes(source)),
    }))
    .filter(({ score }) => score > 0.1)
    .map(({ file, isCase, score }) => ({ file, score: score * (isCase ? 1 : 0.5) * (1 + relevance(file)) }));
  return best(linked, limit).map(({ file }) => file.path);
}

/** From 0 to 1: how much of what the source defines each test uses. A name that many tests use counts for little. */
function usageOf(snapshot: IndexSnapshot, source: IndexedFile): Map<IndexedFile, number> {
  const tests = testFiles(snapshot).map(({ file }) => file);
  const own = source.index.definedNames.filter((name) => definersOf(snapshot, name).length > 0);
  // The names are sampled evenly, as the start of a large file is mostly constants.
  const step = Math.ceil(own.length / MAX_NAMES);
  const names = new Set([
    termOf('name', posix.parse(source.path).name),
    ...own.filter((_, at) => at % step === 0),
  ]);
  const sums = new Map<IndexedFile, number>();
  for (const users of postingsOf(tests, [...names])) {
    for (const { file } of users) sums.set(file, (sums.get(file) ?? 0) + 1 / users.length);
  }
  const most = [...sums.values()].reduce((a, b) => Math.max(a, b), 1);
  return new Map([...sums].map(([file, sum]) => [file, (0.6 * sum) / most]));
}
