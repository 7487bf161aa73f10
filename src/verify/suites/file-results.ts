// A run's results, summed up for each test file.
import { groupBy } from '../../base/collections.ts';
import type { ExecutedRun } from './executed-run.ts';
import { scopesOf, UNFINISHED_MESSAGE } from './reports/report.ts';

export interface FileResult {
  /** The time of its tests, without the runner's start. Files that ran side by side each count their own. */
  durationMs: number;
  tests: number;
  /** Its failing tests and its faults. */
  failures: number;
  /** One of its tests was running when the run ended. */
  wasInterrupted: boolean;
}

/** The files that reported anything, in a partial run too. Tests that the runner does not time share the rest of the run. */
export function fileResultsOf(run: ExecutedRun): Map<string, FileResult> {
  if (run.kind !== 'per-test') return new Map();
  const isUnfinished = ({ message }: { message?: string }): boolean =>
    message?.includes(UNFINISHED_MESSAGE) ?? false;
  const finished = run.tests.filter((test) => !isUnfinished(test));
  const timedMs = finished.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0);
  const untimed = finished.filter(({ durationMs }) => durationMs === undefined).length;
  const shareMs = Math.max(0, run.durationMs - timedMs) / Math.max(1, untimed);

  const results = new Map<string, FileResult>();
  for (const [file, all] of groupBy(run.tests, (test) => test.file)) {
    const tests = all.filter((test) => !isUnfinished(test));
    results.set(file, {
      durationMs: Math.round(tests.reduce((sum, { durationMs = shareMs }) => sum + durationMs, 0)),
      tests: all.length,
      failures: tests.filter(({ status }) => status === 'failed').length,
      wasInterrupted: tests.length < all.length,
    });
  }
  for (const [file, faults] of groupBy(run.faults, (fault) => fault.file)) {
    const result = results.get(file) ?? { durationMs: 0, tests: 0, failures: 0, wasInterrupted: false };
    results.set(file, { ...result, failures: result.failures + faults.length });
  }
  return results;
}

/** The files that these tests' names start with, as a path or as a Python module. */
export function testFilesHolding(tests: readonly string[], testFiles: readonly string[]): string[] {
  const filesOf = (scope: string): string[] => {
    const endings = [`/${scope}`, `/${scope.replaceAll('.', '/')}.py`];
    return testFiles.filter((path) => endings.some((ending) => `/${path}`.endsWith(ending)));
  };
  return tests.flatMap(
    (name) =>
      scopesOf(name)
        .map(filesOf)
        .find((files) => files.length === 1) ?? [],
  );
}
