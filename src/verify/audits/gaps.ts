// What a reviewer should know about a patch that passed.
import { allFinished } from '../../base/deferred.ts';
import type { Warning } from '../../events/verification.ts';
import type { TestChange } from '../changes/split-patch.ts';
import { describeSuiteRun } from '../suites/suite-run.ts';
import type { Suite } from '../suites/suite.ts';
import { findRegressions } from '../verdict/compare.ts';
import { listed } from '../verdict/explain.ts';
import { causeOf } from '../verdict/failure-line.ts';
import { byName, editedTests, testsInQuestion } from '../verdict/tests-by-name.ts';
import { withOldRunner, type TestedPatch } from '../verdict/tested-patch.ts';
import { warningOf } from './warnings.ts';

const MOST_CHANGED_ASSERTIONS = 20;

export async function findGaps(tested: TestedPatch, flaky: readonly string[]): Promise<Warning[]> {
  const found = await allFinished([warnOfChangedAssertions(tested, new Set(flaky)), warnOfMasking(tested)]);
  return [...found.flat(), ...warnOfGaps(tested)];
}

/** Runs the base's own tests against the patched source. One that fails there describes behaviour that has changed. */
async function warnOfChangedAssertions(tested: TestedPatch, flaky: ReadonlySet<string>): Promise<Warning[]> {
  const { split, base, patched } = tested;
  const edited = split.testChanges.filter(({ role, isNew }) => role === 'test' && !isNew);
  if (edited.length === 0 || split.sourceChanges.length === 0) return [];
  const target = {
    ...patched,
    tree: split.oldTestsTree,
    label: "the base's own tests on the patched source",
  };
  const chosen = await testsAsTheyWere(tested, edited);
  if (!chosen) return [];
  const result = await chosen.run(target);

  const failures = new Map<string, { file?: string; message?: string }>();
  for (const { name, file } of base.passed) {
    const failure = result.statusOf(name) === 'failed' ? result.test(name) : result.loadFaultOver(name);
    if (failure && !flaky.has(name)) failures.set(failure.name, { file, message: failure.message });
  }
  if (result.run.kind === 'unprepared' && result.run.stage === 'build') {
    failures.set(result.run.command, { message: result.run.output });
  }
  return [...failures].slice(0, MOST_CHANGED_ASSERTIONS).map(([name, { file, message = '' }]) => {
    const cause = causeOf(message);
    const text = `Behaviour changed: ${listed([name])}, as it was written, fails with the fix${cause ? `: ${cause}` : '.'}`;
    return warningOf('changed-assertion', file ?? edited[0]?.path ?? null, text);
  });
}

/** The narrowest suite that has every old test which these edits can affect. Undefined when they only add tests. */
async function testsAsTheyWere(
  tested: TestedPatch,
  edited: readonly TestChange[],
): Promise<Suite | undefined> {
  const { suite, narrows, focus, nearest, base, patched, after } = tested;
  // Any test may use a changed fixture or helper.
  if (!narrows || !edited.every(({ path }) => nearest.includes(path))) return suite;
  const old = editedTests(tested).filter(({ name }) => base.statusOf(name) === 'passed');
  const holdsTests = new Set(base.files);
  const isPlain = edited.every(({ path }) => holdsTests.has(path));
  if (isPlain && old.length === 0) return undefined;
  const near = focus(nearest);
  // The proof's selection has had its control run already.
  const areKept = isPlain && old.every(({ name }) => after.test(name));
  const named = areKept ? byName(tested, testsInQuestion(tested), near) : undefined;
  for (const part of named ? [named, near] : [near]) {
    if (part === suite || (await part.run(patched)).agreesWith(after)) return part;
  }
  return suite;
}

/** A changed conftest.py may rightly follow a changed API, or may hide a regression; a person must tell. */
async function warnOfMasking(tested: TestedPatch): Promise<Warning[]> {
  const { suite, split, base, patched } = tested;
  if (split.oldRunnerTree === patched.tree || split.sourceChanges.length === 0) return [];
  const result = await suite.run(withOldRunner(tested));
  const masked = findRegressions(base, result).filter((name) => result.statusOf(name) === 'failed');
  if (masked.length === 0) return [];
  const message = `Passing only with the patch's changes to how tests run: ${listed(masked)}.`;
  return [warningOf('masked-regression', null, message)];
}

function warnOfGaps({ split, base, after }: TestedPatch): Warning[] {
  const warnings = [];
  const old = after.failedNames.filter((name) => base.statusOf(name) === 'failed' || base.faultOver(name));
  if (old.length > 0) {
    warnings.push(warningOf('old-failures', null, `Failing with and without the patch: ${listed(old)}.`));
  }
  if (after.run.exitCode !== 0 && after.failures.length === 0) {
    const message = `${describeSuiteRun(after.run)}, and no test explains it. Whatever else it checks was not judged.`;
    warnings.push(warningOf('unexplained-exit', null, message));
  }
  const skipped = after.tests.filter((test) => test.status === 'skipped' && !base.test(test.name));
  if (skipped.length > 0) {
    const message = `New and skipped, which proves nothing: ${listed(skipped.map((test) => test.name))}.`;
    warnings.push(warningOf('test-not-run', skipped[0]?.file ?? null, message));
  }
  if (after.tests.every((test) => test.file)) {
    const files = new Set(after.files);
    for (const { path, role, afterText } of split.testChanges) {
      const declaresTests = role === 'test' && /^\s*((async )?def test|(it|test)(\.\w+)?\()/m.test(afterText);
      if (declaresTests && !files.has(path)) {
        warnings.push(warningOf('test-not-run', path, `The test command ran no test from ${path}.`));
      }
    }
  }
  return warnings;
}
