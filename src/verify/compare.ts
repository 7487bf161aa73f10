import { posix } from 'node:path';
import type { SplitPatch, TestChange } from './changes/split-patch.ts';
import type { Outcomes } from './outcomes.ts';
import { NAME_SEPARATOR, type Fault, type TestResult } from './reports/report.ts';

/** The words of a test's name that appear in its source: no file, class, parameters or number. */
function titleOf(name: string): string {
  const last =
    name
      .replace(/ #\d+$/, '')
      .split(NAME_SEPARATOR)
      .pop() ?? '';
  return /^[\w./:]*?(\w+)(?:[[(].*)?$/.exec(last.replace(/^(Test\w*)\/.*/, '$1'))?.[1] ?? last;
}

/** The changed test files that may hold this test. Not every runner names the file. */
function changesHolding(test: Pick<TestResult, 'name' | 'file'>, split: SplitPatch): TestChange[] {
  const title = titleOf(test.name);
  return split.testChanges.filter((change) =>
    test.file ? change.path === test.file : change.afterText.includes(title),
  );
}

function isWrittenByPatch(test: Pick<TestResult, 'name' | 'file'>, split: SplitPatch): boolean {
  return changesHolding(test, split).some((change) => !change.beforeText.includes(titleOf(test.name)));
}

export function findRegressions(base: Outcomes, after: Outcomes): string[] {
  // `node --test` counts a file without tests as one passing test, until it gets some.
  const gainedTests = ({ name, file }: TestResult): boolean =>
    after.statusOf(name) === 'missing' &&
    after.tests.some((test) => test.file === file && test.name.startsWith(name + NAME_SEPARATOR));
  return base.passed
    .filter((test) => after.statusOf(test.name) !== 'passed' && !gainedTests(test))
    .map((test) => test.name);
}

/** Sorts the failures that have no result on the base. `unknown` ones may be new, but the base never got that far. */
export function findNewFailures(
  base: Outcomes,
  after: Outcomes,
  split: SplitPatch,
): { added: string[]; unknown: string[] } {
  const baseIsKnown = base.succeeded || (base.ranToEnd && base.run.kind === 'per-test');
  const added: string[] = [];
  const unknown: string[] = [];
  for (const failure of after.failures) {
    const status = base.statusOf(failure.name);
    if (status === 'failed' || status === 'passed') continue;
    if (status === 'skipped' || isWrittenByPatch(failure, split)) added.push(failure.name);
    else if (!base.faultOver(failure.name)) (baseIsKnown ? added : unknown).push(failure.name);
  }
  return { added, unknown };
}

export interface Proof {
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
export function findProofs(sides: Sides, split: SplitPatch): Proof[] {
  return sides.after.passed.flatMap((test): Proof[] => {
    if (!isSameOnBothSides(test, split)) return [];
    if (isMereHelper(test, split)) return [];
    const earlier = sides.before.test(test.name);
    if (earlier?.status === 'failed') {
      return lacksDependency(earlier.message ?? '', split) ? [] : [{ name: test.name, by: 'failure' }];
    }
    return failedToLoad(test, sides, split) ? [{ name: test.name, by: 'load' }] : [];
  });
}

/** A test inside a changed product file may have turned green by being edited. */
function isSameOnBothSides(test: TestResult, split: SplitPatch): boolean {
  if (!test.inline) return true;
  return test.file
    ? !split.sourceChanges.some((change) => change.path === test.file)
    : !split.hasInseparableTests;
}

/** `node --test` counts any file in test/ as a passing test, even one that checks nothing. */
function isMereHelper(test: TestResult, split: SplitPatch): boolean {
  if (!test.file?.endsWith(test.name)) return false;
  return changesHolding(test, split).some(({ afterText }) => !/assert|expect|throw/.test(afterText));
}

function failedToLoad(test: TestResult, { base, before, after }: Sides, split: SplitPatch): boolean {
  // An old test is not evidence just because a new neighbour broke its file.
  if (base.test(test.name)) return false;
  const fault = before.loadFaultOver(test.name) ?? faultOfWholeRun(test, before);
  if (!fault) return false;
  const text = `${fault.message}\n${before.run.output}`;
  if (lacksDependency(fault.message || text, split)) return false;
  if (fault.scope !== '' && base.loadFaultOver(test.name)) return true;

  const holders = changesHolding(test, split);
  if (holders.length === 0) return false;
  if (fault.file !== undefined && fault.file === test.file) return true;
  // The error must lie in this test's file or in a helper, not in some other test's.
  const helpers = test.file
    ? split.testChanges.filter(({ path }) => !after.tests.some((other) => other.file === path))
    : [];
  return [...holders, ...helpers].some(({ path }) => text.includes(posix.basename(path)));
}

/**
 * A build or a runner that gave up before reaching this test's file, as Maven does at a module that does not
 * compile. A failed setup or a timeout says nothing about the tests.
 */
function faultOfWholeRun(test: TestResult, { run, tests, failures }: Outcomes): Fault | undefined {
  const ownerOf = ({ file, name }: TestResult): string | undefined => file ?? name.split(NAME_SEPARATOR)[0];
  if (failures.length > 0 || tests.some((other) => ownerOf(other) === ownerOf(test))) return undefined;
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
