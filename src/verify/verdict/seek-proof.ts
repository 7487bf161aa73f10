import { count } from '../../base/text.ts';
import type { Warning } from '../../events/verification.ts';
import { warningOf } from '../audits/warnings.ts';
import type { TestResult } from '../suites/reports/report.ts';
import { describeSuiteRun } from '../suites/suite-run.ts';
import type { Suite } from '../suites/suite.ts';
import type { ProvingTest } from './compare.ts';
import { confirmProofs } from './confirm.ts';
import type { Decision } from './decision.ts';
import { listed } from './explain.ts';
import { runProofAhead } from './head-start.ts';
import { withOnlyTests, type TestedPatch } from './tested-patch.ts';
import { byName, testsInQuestion } from './tests-by-name.ts';

/** Gives the rejection, if any, of a patch whose tests have another result by themselves than within the suite. */
export type RejectAlone = () => Promise<Decision | undefined>;

/** Tells `proven` from `passing`, for a patch that the whole suite has not rejected. */
export async function seekProof(tested: TestedPatch, rejectAlone: RejectAlone): Promise<Decision> {
  const { suite, focus, split, patched, after, nearest } = tested;
  const gained = gainedTests(tested);
  const files = focus([...nearest, ...gained.flatMap(({ file }) => file ?? [])]);
  const named = byName(tested, testsInQuestion(tested), files);
  if (split.testsOnlyTree === patched.tree) {
    const isIndependent = gained.length === 0 || (await agreesAlone(named ?? files, tested));
    return (isIndependent ? undefined : await rejectAlone()) ?? passWithoutFix(tested);
  }
  if (gained.length === 0 && split.testChanges.length === 0) return proveIn(suite, tested);

  let decision = named && (await proveAlone(named, tested));
  // A test may need its neighbours to fail, or have another name without the fix. A flaky one gets no second chance.
  if (!decision || (decision.verdict === 'passing' && !decision.flaky?.length)) {
    const differsByName = named !== undefined && !decision;
    decision = files === suite ? undefined : await proveAlone(files, tested, named);
    const differsAlone = files === suite ? differsByName : !decision;
    if (differsAlone) decision = await rejectAlone();
  }
  // A changed fixture, snapshot or helper can turn a test in any file into a proving test.
  const mayLieElsewhere = split.testChanges.some(
    ({ path }) => !nearest.includes(path) || !after.files.includes(path),
  );
  return !decision || (decision.verdict === 'passing' && mayLieElsewhere)
    ? proveIn(suite, tested, named)
    : decision;
}

function gainedTests({ base, after }: TestedPatch): TestResult[] {
  return after.passed.filter(({ name }) => base.statusOf(name) !== 'passed');
}

function passWithoutFix(tested: TestedPatch): Decision {
  const { testChanges, changesProse } = tested.split;
  const kinds = [testChanges.length > 0 && 'tests', changesProse && 'documentation or comments'];
  return {
    verdict: 'passing',
    reason: `${noRegression(tested)}. The patch changes only ${kinds.filter(Boolean).join(' and ')}, so it proves no fix.`,
  };
}

/** Whether the patch gets the same results in this part of the suite as in the whole. */
async function agreesAlone(part: Suite, tested: TestedPatch): Promise<boolean> {
  if (part === tested.suite) return true;
  const control = await part.run(tested.patched);
  return control.agreesWith(tested.after) && gainedTests(tested).every(({ name }) => control.test(name));
}

/** Seeks the proof in a part of the suite. Undefined where a test may fail just because it runs without the others. */
async function proveAlone(part: Suite, tested: TestedPatch, named?: Suite): Promise<Decision | undefined> {
  const headStart = part.startAhead((ahead) => runProofAhead(ahead, tested));
  try {
    return (await agreesAlone(part, tested)) ? await proveIn(part, tested, named) : undefined;
  } finally {
    await headStart.cancel();
  }
}

/** @param named The run by name that found no proof, if there was one. */
async function proveIn(suite: Suite, tested: TestedPatch, named?: Suite): Promise<Decision> {
  const { split, base, patched, testLimitMs } = tested;
  const target = withOnlyTests(tested);
  const after = await suite.run(patched);
  const before = await suite.run(target);
  const wider = suite === tested.suite ? undefined : tested.after;
  const isContradicted = (name: string): boolean =>
    named !== undefined &&
    (named.known(patched).some((run) => run.statusOf(name) === 'failed') ||
      named.known(target).some((run) => run.statusOf(name) === 'passed'));
  // A timeout proves nothing for a suite that is near its limit anyway: the running test may not have hung.
  const isMerelySlow = before.run.ending === 'timed-out' && after.run.durationMs > testLimitMs / 2;
  const { proofs, flaky, confirmed } = isMerelySlow
    ? { proofs: [], flaky: [], confirmed: true }
    : await confirmProofs(suite, { before: target, patched }, { base, before, after }, split, {
        wider,
        isContradicted,
      });

  if (proofs.length === 0) {
    const ranTests = before.ranToEnd && before.run.kind === 'per-test';
    const cause = ranTests ? '' : ` With only the test changes, ${describeSuiteRun(before.run)}.`;
    const reason = `${noRegression(tested)}, but no test is shown to fail without the fix and pass with it.${cause}`;
    return { verdict: 'passing', reason, flaky, before };
  }
  const failToPass = proofs.map((proof) => proof.name);
  const verbs = proofs.length === 1 ? 'fails without the fix and passes' : 'fail without the fix and pass';
  const reason = `${count(proofs.length, 'test')} ${verbs} with it: ${listed(failToPass)}. ${noRegression(tested)}.`;
  const warnings = warnOfWeakProof(proofs, confirmed);
  return { verdict: 'proven', reason, failToPass, flaky, warnings, before, provenIn: suite };
}

function noRegression({ after }: TestedPatch): string {
  const apart = after.run.shards ? `, run apart in ${count(after.run.shards, 'shard')}` : '';
  return `No regression in ${count(after.passed.length, 'passing test')}${apart}`;
}

function warnOfWeakProof(proofs: readonly ProvingTest[], confirmed: boolean): Warning[] {
  const warnings = [];
  if (proofs.every((proof) => proof.by === 'load')) {
    const message =
      'Without the fix these tests do not import or compile, or their program ends without their results, so no assertion was seen to fail.';
    warnings.push(warningOf('proof-by-load-error', null, message));
  }
  if (!confirmed) {
    warnings.push(
      warningOf('unconfirmed-proof', null, 'The suite is too slow to repeat, so the proof was seen once.'),
    );
  }
  return warnings;
}
