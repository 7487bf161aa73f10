// The few tests that a small run needs.
import { groupBy } from '../../base/collections.ts';
import { createTestHolders } from '../changes/test-holders.ts';
import { findTouchedTests } from '../changes/touched-tests.ts';
import { canNarrow } from '../suites/narrowing.ts';
import type { TestResult } from '../suites/reports/report.ts';
import type { Suite } from '../suites/suite.ts';
import type { TestedPatch } from './tested-patch.ts';

/** Leaving out tests that take less than this saves less than the one more run that shows that it is safe. */
const LEAST_SAVING_MS = 250;

/** `after` may be a run of only the nearest tests. */
type Results = Pick<TestedPatch, 'suite' | 'narrows' | 'nearest' | 'split' | 'base' | 'patched' | 'after'>;

/** The tests, of the base or the patch, that the patch's edits to test files can affect. */
export function editedTests({ split, base, after }: Results): TestResult[] {
  const holders = createTestHolders(split.testChanges);
  const byPath = groupBy([...after.tests, ...base.tests], (test) => holders.of(test)[0]?.path);
  return split.testChanges.flatMap((change) => findTouchedTests(change, byPath.get(change.path) ?? []));
}

/**
 * The tests whose result without the fix is not known from the base: those that are new, fixed or edited. The nearest
 * tests that fail on both sides are among them, since a run without the fix may show that one was only flaky there.
 */
export function testsInQuestion(tested: Results): TestResult[] {
  const { base, after, nearest } = tested;
  const edited = new Set(editedTests(tested).map(({ name }) => name));
  return after.tests.filter(
    ({ name, status, file = '' }) =>
      edited.has(name) || base.statusOf(name) !== status || (status === 'failed' && nearest.includes(file)),
  );
}

/**
 * The suite narrowed to these tests by name. Undefined when it cannot be, or when their files would do as well.
 *
 * @param files The wider selection that is used otherwise.
 */
export function byName(
  { suite, narrows, patched, after }: Results,
  tests: readonly TestResult[],
  files: Suite,
): Suite | undefined {
  if (!narrows || tests.length === 0 || !canNarrow(after.run, 'tests')) return undefined;
  const names = new Set(tests.map(({ name }) => name));
  const chosen = files.files && new Set(files.files);
  const others = after.tests.filter(({ name, file = '' }) => !names.has(name) && (chosen?.has(file) ?? true));
  const savedMs = others.reduce((sum, { durationMs = Infinity }) => sum + durationMs, 0);
  const needsControl = files.known(patched).length === 0;
  return others.length > 0 && (needsControl || savedMs >= LEAST_SAVING_MS) ? suite.only(tests) : undefined;
}
