// What one run adds to a suite's record.
import type { ExecutedRun } from '../executed-run.ts';
import { fileResultsOf, type FileResult } from '../file-results.ts';
import { canSelect } from '../neighbours.ts';
import { Outcomes } from '../outcomes.ts';
import { ranToEnd } from '../suite-run.ts';
import { totalBytes, sum, testFilesAmong, timeOfAll, type SizedFile } from './estimate.ts';
import type { FileRecord, SuiteRecord, WholeRun } from './suite-record.ts';

export interface ObservedRun {
  run: ExecutedRun;
  /** The test files that it was narrowed to. */
  selection?: readonly string[];
  tree: string;
  /** All files of that tree. */
  entries: readonly SizedFile[];
  /** Whether the file belongs to the suite's project. */
  isInside: (path: string) => boolean;
  limitMs: number;
  atMs: number;
  /** The run was made to learn these files, with coverage where the runner gives it. */
  isLearning?: boolean;
}

export function addRun(record: SuiteRecord, observed: ObservedRun): SuiteRecord {
  const { run, selection, entries, isInside } = observed;
  const present = new Set(entries.map(({ path }) => path));
  // A run of only the files that a patch adds has nothing to run here, and shows nothing of the runner.
  if (run.kind === 'unprepared' || selection?.every((path) => !present.has(path))) return record;
  // No selection runs a stuck file, so one that a busy machine held up gets its next try when the whole suite does.
  const isRetry = !selection && usedTheLimit(observed);
  const kept = [...record.files].filter(
    ([path, { state }]) => present.has(path) && !(isRetry && state === 'stuck'),
  );
  const next = { ...record, writtenMs: observed.atMs, files: new Map(kept) };
  if (run.kind === 'per-test')
    Object.assign(next, { runners: run.runners, canNarrow: canSelect(new Outcomes(run)) });
  else if (selection && (run.ending === 'exited' ? run.exitCode === 0 : usedTheLimit(observed)))
    next.canNarrow ??= false;

  const results = fileResultsOf(run);
  const timedMs = sum(results.values(), ({ durationMs }) => durationMs);
  const selected = selection && new Set(selection);
  const due = selected
    ? entries.filter(({ path }) => selected.has(path))
    : testFilesAmong(entries, next, isInside);
  // A file that was not selected may still report the few tests that another file inherits from it.
  const own = new Map([...results].filter(([path]) => (selected ?? present).has(path) && present.has(path)));
  const isNarrowed = selected !== undefined && next.canNarrow === true;

  let changes = new Map<string, FileRecord>();
  if (run.kind === 'per-test' && ranToEnd(run)) {
    // A fault that stopped everything says nothing of the files that it kept from running.
    if (run.tests.length > 0 || run.faults.length === 0)
      changes = finishedFiles(run, own, due, next.canNarrow === true);
    if (isNarrowed && timedMs > 0 && timedMs < run.durationMs) {
      // A run of many files also spends time on loading them, so a higher figure is believed only by degrees.
      const restMs = run.durationMs - timedMs;
      next.startupMs = Math.round(Math.min(restMs, (restMs + (record.startupMs ?? restMs)) / 2));
    }
  } else if (run.kind === 'per-test') {
    const silentMs = run.ending === 'timed-out' ? run.durationMs - timedMs : 0;
    const unreported = isNarrowed ? due.filter(({ path }) => !own.has(path)) : [];
    changes = cutShortFiles(next, own, unreported, silentMs > run.durationMs / 2 ? silentMs : 0);
  }
  for (const [path, change] of changes) {
    // A file that was only interrupted is still to be learned.
    const isLearned =
      observed.isLearning &&
      (ranToEnd(run) || selection?.length === 1 || own.get(path)?.wasInterrupted === false);
    const learned = isLearned ? { tree: observed.tree, atMs: observed.atMs } : next.files.get(path)?.learned;
    next.files.set(path, { ...change, learned });
  }

  if (selection) return next;
  const stuck = entries.find(({ path }) => changes.get(path)?.state === 'stuck');
  return { ...next, whole: wholeRunOf(next, observed, timedMs, stuck) };
}

function usedTheLimit({ run, limitMs }: ObservedRun): boolean {
  return run.durationMs >= 0.95 * limitMs;
}

function finishedFiles(
  run: Extract<ExecutedRun, { kind: 'per-test' }>,
  results: ReadonlyMap<string, FileResult>,
  due: readonly SizedFile[],
  canNarrow: boolean,
): Map<string, FileRecord> {
  const files = new Map<string, FileRecord>();
  for (const [path, { durationMs, tests, failures }] of results)
    files.set(path, { state: 'finished', durationMs, tests, failures });
  // The tests that name no file are shared by the files that reported none. Otherwise those hold no tests.
  const silent = canNarrow ? due.filter(({ path }) => !files.has(path)) : [];
  const loose = run.tests.filter(({ file }) => file === undefined).length;
  const silentBytes = totalBytes(silent);
  for (const file of silent) {
    const tests = (loose * totalBytes([file])) / silentBytes;
    const durationMs = Math.round((run.durationMs * tests) / Math.max(1, run.tests.length));
    files.set(file.path, { state: 'finished', durationMs, tests, failures: 0 });
  }
  return files;
}

/**
 * The figures of a run that did not end are lower bounds, so they replace only lower ones.
 *
 * @param silentMs The time in which no test ended, if that was most of the run.
 */
function cutShortFiles(
  record: SuiteRecord,
  results: ReadonlyMap<string, FileResult>,
  unreported: readonly SizedFile[],
  silentMs: number,
): Map<string, FileRecord> {
  const files = new Map<string, FileRecord>();
  for (const [path, { durationMs, tests, failures, wasInterrupted }] of results) {
    if (wasInterrupted && silentMs > 0)
      files.set(path, { state: 'stuck', durationMs: durationMs + silentMs, tests, failures });
    else if (durationMs >= (record.files.get(path)?.durationMs ?? 0))
      files.set(path, { state: 'partial', durationMs, tests, failures });
  }
  // Some runners do not say which test is running. Then the files that have never finished share the blame.
  if (silentMs > 0 && ![...results.values()].some(({ wasInterrupted }) => wasInterrupted)) {
    const untried = unreported.filter(({ path }) => (record.files.get(path)?.state ?? 'stuck') === 'stuck');
    const suspects = untried.length > 0 ? untried : unreported;
    for (const { path } of suspects) {
      const { tests = 0, durationMs = 0 } = record.files.get(path) ?? {};
      files.set(path, {
        state: 'stuck',
        durationMs: Math.max(durationMs, silentMs / suspects.length),
        tests,
        failures: 0,
      });
    }
  }
  return files;
}

function wholeRunOf(
  record: SuiteRecord,
  observed: ObservedRun,
  timedMs: number,
  stuck: SizedFile | undefined,
): WholeRun | undefined {
  const { run, tree, entries, isInside, atMs } = observed;
  const earlier = record.whole;
  const timedOut = run.ending === 'timed-out';
  // A crash says nothing of the suite's length, and a trial with a shorter limit says less than a full run.
  if (timedOut ? earlier && !usedTheLimit(observed) : !ranToEnd(run)) return earlier;
  const testFiles = testFilesAmong(entries, record, isInside);
  return {
    timedOut,
    durationMs: run.durationMs,
    tree,
    atMs,
    parallelism: Math.max(1, timedMs / Math.max(1, run.durationMs)),
    testBytes: totalBytes(testFiles),
    testMs: timeOfAll(record, testFiles),
    stuckIn: stuck && { path: stuck.path, id: stuck.id },
    mayBeChance: timedOut && earlier?.timedOut === false && earlier.durationMs < run.durationMs / 2,
  };
}
