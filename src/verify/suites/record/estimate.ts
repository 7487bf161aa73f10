// What a record says of one tree: how long its test files take, and whether they all fit the limit.
import { isNamedLikeTests } from '../../../git/path-kinds.ts';
import type { TreeEntry } from '../../../git/repository.ts';
import type { FileRecord, SuiteRecord } from './suite-record.ts';

/** The finished files must take this many times the limit to settle that the suite cannot fit. */
const CLEAR_EXCESS = 1.2;
/** A suite counts as shrunk at this share of what it was. */
const SHRUNK = 0.8;
const DAY_MS = 24 * 3_600_000;
/** Any other timeout is put to the test again after this long, by whether the finished files' speed explains it. */
const TIMEOUT_LIFETIME_MS = { unexplained: 3 * DAY_MS, explained: 30 * DAY_MS };
/** For a suite of which nothing at all is known. */
const GUESSED_MS_PER_BYTE = 0.1;

/** Mocha, jest, `node --test` and cargo take a file of any name in these folders for tests. */
const FOUND_BY_FOLDER = /(^|\/)(test|__tests__)\/.+\.[cm]?[jt]sx?$|(^|\/)tests\/[^/]+\.rs$/;

export type SizedFile = Pick<TreeEntry, 'path' | 'id' | 'sizeBytes'>;

export interface FileEstimate {
  durationMs: number;
  tests: number;
  /** `size`: it was never seen to run, so its figures come from its size. */
  basis: 'measured' | 'stuck' | 'size';
}

export interface SuiteEstimate {
  files: ReadonlyMap<string, FileEstimate>;
  /** The time of all files, one after another. */
  totalMs: number;
  startupMs: number;
}

/** The project's files that look like tests, and any file that has been seen to hold some. */
export function testFilesAmong(
  entries: readonly SizedFile[],
  record: SuiteRecord,
  isInside: (path: string) => boolean,
): SizedFile[] {
  return entries.filter(
    ({ path }) =>
      !path.includes('\n') &&
      (record.files.has(path) || (isInside(path) && (isNamedLikeTests(path) || FOUND_BY_FOLDER.test(path)))),
  );
}

export function sum<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  return [...items].reduce((total, item) => total + amountOf(item), 0);
}

/** An empty file still takes a moment. */
export function totalBytes(files: readonly SizedFile[]): number {
  return sum(files, ({ sizeBytes }) => sizeBytes + 1);
}

/** The sums of the files in these states. */
function measuredOf(
  record: SuiteRecord,
  testFiles: readonly SizedFile[],
  states: readonly FileRecord['state'][],
): { ms: number; tests: number; bytes: number } {
  const measured = testFiles.flatMap((file) => {
    const known = record.files.get(file.path);
    return known && states.includes(known.state) ? { ...file, ...known } : [];
  });
  return {
    ms: sum(measured, ({ durationMs }) => durationMs),
    tests: sum(measured, ({ tests }) => tests),
    bytes: totalBytes(measured),
  };
}

export function estimateSuite(record: SuiteRecord, testFiles: readonly SizedFile[]): SuiteEstimate {
  const { whole, startupMs = 0 } = record;
  const files = new Map<string, FileEstimate>();
  for (const { path } of testFiles) {
    const known = record.files.get(path);
    if (!known) continue;
    const { state, durationMs, tests } = known;
    if (state === 'stuck')
      files.set(path, {
        durationMs: Math.max(durationMs / 2, durationMs - startupMs),
        tests,
        basis: 'stuck',
      });
    else files.set(path, { durationMs, tests, basis: 'measured' });
  }

  const unknown = testFiles.filter(({ path }) => !files.has(path));
  const measured = measuredOf(record, testFiles, ['finished', 'partial']);
  // The unknown files took at least what the others leave of the last whole run, and more if it timed out.
  const wholeMs = whole ? whole.durationMs * (whole.timedOut ? 1.5 : 1) - startupMs : 0;
  const leftMs =
    whole?.testMs === undefined ? wholeMs - sum(files.values(), ({ durationMs }) => durationMs) : 0;
  const usual = measured.bytes > 0 ? measured.ms / measured.bytes : whole ? 0 : GUESSED_MS_PER_BYTE;
  const msPerByte = Math.max(usual, leftMs / Math.max(1, totalBytes(unknown)));
  const testsPerByte = measured.tests / Math.max(1, measured.bytes);
  for (const file of unknown) {
    const bytes = totalBytes([file]);
    files.set(file.path, { durationMs: bytes * msPerByte, tests: bytes * testsPerByte, basis: 'size' });
  }
  return { files, totalMs: sum(files.values(), ({ durationMs }) => durationMs), startupMs };
}

/** The time of all test files, if every one has been timed. */
export function timeOfAll(record: SuiteRecord, testFiles: readonly SizedFile[]): number | undefined {
  const isTimed = testFiles.length > 0 && testFiles.every(({ path }) => record.files.has(path));
  return isTimed ? estimateSuite(record, testFiles).totalMs : undefined;
}

/** Whether the whole suite is known to take longer than the limit. In doubt it is not, and so it gets its try. */
export function exceedsLimit(
  record: SuiteRecord,
  testFiles: readonly SizedFile[],
  { limitMs, tree, nowMs }: { limitMs: number; tree: string; nowMs: number },
): boolean {
  const { whole, startupMs = 0 } = record;
  if (!whole) return false;
  if (!whole.timedOut && whole.durationMs <= limitMs) return false;
  if (whole.mayBeChance && whole.tree !== tree) return false;
  // A busy machine slows every file of the run that it times out, so that run's own figures cannot confirm it.
  const finished = measuredOf(record, testFiles, ['finished']);
  const clearMs = CLEAR_EXCESS * limitMs * whole.parallelism;
  if (finished.ms > clearMs) return true;
  // The limit has been raised since.
  if (whole.durationMs < 0.95 * limitMs) return false;

  const allMs = timeOfAll(record, testFiles);
  const { stuckIn, testMs = Infinity } = whole;
  const hasShrunk =
    totalBytes(testFiles) < SHRUNK * whole.testBytes ||
    (stuckIn !== undefined &&
      !testFiles.some(({ path, id }) => path === stuckIn.path && id === stuckIn.id)) ||
    (allMs !== undefined &&
      allMs < SHRUNK * testMs &&
      startupMs + allMs / whole.parallelism < SHRUNK * limitMs);
  if (hasShrunk) return false;
  const isExplained = (finished.ms / Math.max(1, finished.bytes)) * totalBytes(testFiles) > clearMs;
  return nowMs - whole.atMs < TIMEOUT_LIFETIME_MS[isExplained ? 'explained' : 'unexplained'];
}
