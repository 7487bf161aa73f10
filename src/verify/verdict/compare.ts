import { posix } from 'node:path';
import type { SplitPatch, TestChange } from '../changes/split-patch.ts';
import { createTestHolders, type TestHolders } from '../changes/test-holders.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import { isRustUnitTest } from '../suites/reports/cargo.ts';
import { NAME_SEPARATOR, type Fault, type TestResult } from '../suites/reports/report.ts';

export function findRegressions(base: Outcomes, after: Outcomes): string[] {
  const lost = base.passed.filter((test) => after.statusOf(test.name) !== 'passed');
  // `node --test` counts a file without tests as one passing test, until it gets some.
  const parents = new Set(lost.length === 0 ? [] : after.tests.flatMap(({ name }) => parentsOf(name)));
  return lost
    .map(({ name }) => name)
    .filter((name) => after.statusOf(name) !== 'missing' || !parents.has(name));
}

function parentsOf(name: string): string[] {
  const titles = name.split(NAME_SEPARATOR);
  return titles.slice(1).map((_, index) => titles.slice(0, index + 1).join(NAME_SEPARATOR));
}

/** Sorts the failures that have no result on the base. They are `unknown` when the base's run never reached them. */
export function findNewFailures(
  base: Outcomes,
  after: Outcomes,
  split: SplitPatch,
): { added: string[]; unknown: string[] } {
  const baseIsKnown = base.succeeded || (base.ranToEnd && base.run.kind === 'per-test');
  const holders = createTestHolders(split.testChanges);
  const added: string[] = [];
  const unknown: string[] = [];
  for (const failure of after.failures) {
    const status = base.statusOf(failure.name);
    if (status === 'failed' || status === 'passed') continue;
    if (status === 'skipped' || holders.isNew(failure)) added.push(failure.name);
    else if (!base.faultOver(failure.name)) (baseIsKnown ? added : unknown).push(failure.name);
  }
  return { added, unknown };
}

export interface ProvingTest {
  name: string;
  /** `load`: the test never ran before the fix, because its file did not import or compile. */
  by: 'failure' | 'load';
}

export interface Sides {
  base: Outcomes;
  /** The base with only the test changes. */
  before: Outcomes;
  after: Outcomes;
}

/** The tests that are shown to fail before the fix and pass after it. */
export function findProvingTests(sides: Sides, split: SplitPatch): ProvingTest[] {
  const holders = createTestHolders(split.testChanges);
  const sources = new Set(split.sourceChanges.map(({ path }) => path));
  const failedToLoad = createLoadCheck(sides, split, holders);
  const { run } = sides.after;
  const countsFiles = run.kind === 'per-test' && run.runners.includes('node:test');
  return sides.after.passed.flatMap((test): ProvingTest[] => {
    // A test inside a changed product file may have turned green by being edited.
    const mayBeEdited = isRustUnitTest(test) ? split.hasInseparableTests : sources.has(test.file ?? '');
    if (test.inline && mayBeEdited) return [];
    if (countsFiles && isMereHelper(test, holders)) return [];
    const earlier = sides.before.test(test.name);
    if (earlier?.status === 'failed') {
      return lacksDependency(earlier.message ?? '', split) ? [] : [{ name: test.name, by: 'failure' }];
    }
    return failedToLoad(test) ? [{ name: test.name, by: 'load' }] : [];
  });
}

/** `node --test` counts any file in test/ as a passing test, even one that checks nothing. */
function isMereHelper(test: TestResult, holders: TestHolders): boolean {
  if (!test.file?.endsWith(test.name)) return false;
  return holders.of(test).some(({ afterText }) => !/assert|expect|throw/.test(afterText));
}

function createLoadCheck(
  { base, before, after }: Sides,
  split: SplitPatch,
  holders: TestHolders,
): (test: TestResult) => boolean {
  const wholeRun = faultOfWholeRun(before);
  const reached = new Set(before.tests.map(ownerOf));
  const testFiles = new Set(after.files);
  const helpers = split.testChanges.filter(({ path }) => !testFiles.has(path));

  return (test) => {
    // A test that the base has proves nothing by failing to load: it may have moved, or a new test broke its file.
    if (base.test(test.name)) return false;
    const fault = before.loadFaultOver(test.name) ?? (reached.has(ownerOf(test)) ? undefined : wholeRun);
    if (!fault) return false;
    if (lacksDependency(fault.message || before.run.output, split)) return false;
    if (fault.scope !== '' && base.loadFaultOver(test.name)) return true;

    const own = holders.of(test);
    if (own.length === 0) return false;
    if (fault.file !== undefined && fault.file === test.file) return true;
    // The error must lie in this test's file or in a helper, not in some other test's.
    const isBlamed = ({ path }: TestChange): boolean =>
      [fault.message, before.run.output].some((text) => text.includes(posix.basename(path)));
    return own.some(isBlamed) || (test.file !== undefined && helpers.some(isBlamed));
  };
}

function ownerOf({ file, name }: TestResult): string | undefined {
  return file ?? name.split(NAME_SEPARATOR)[0];
}

/**
 * A build or a runner that gave up before reaching some files, as Maven does at a module that does not compile. A
 * failed setup or a timeout says nothing about the tests.
 */
function faultOfWholeRun({ run, tests, failures, isByName }: Outcomes): Fault | undefined {
  if (failures.length > 0) return undefined;
  // A runner that finds no test of those names may fail for that alone, or for a coverage threshold.
  if (isByName && run.kind === 'per-test' && run.complete) return undefined;
  if (run.ending !== 'exited' || (tests.length > 0 && run.kind === 'per-test' && !run.complete))
    return undefined;
  if (run.kind === 'unprepared' && run.stage === 'setup') return undefined;
  const couldNotStart = run.exitCode === 126 || run.exitCode === 127;
  return run.exitCode === 0 || couldNotStart
    ? undefined
    : { name: run.command, scope: '', message: run.output };
}

/** Whether a test failed only for want of a package that the patch installs. */
function lacksDependency(message: string, split: SplitPatch): boolean {
  if (!split.changesDependencies) return false;
  const missing =
    /(?:Cannot find (?:module|package)|No module named|Failed to resolve import|no required module provides package) ["']?([\w@][\w@./-]*)/.exec(
      message,
    )?.[1];
  if (missing === undefined) return false;
  const top = missing.split(/[./]/)[0];
  return !split.sourceChanges.some(({ path }) => path.split(/[./]/).some((part) => part === top));
}
