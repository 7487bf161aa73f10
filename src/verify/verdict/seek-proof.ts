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

/** Tells `proven` from `passing`, for a patch that nothing has rejected. */
export async function seekProof(tested: TestedPatch): Promise<Decision> {
  const { suite, focus, split, base, patched, after, nearest } = tested;
  if (split.testsOnlyTree === patched.tree) {
    const kinds = [
      split.testChanges.length > 0 && 'tests',
      split.changesProse && 'documentation or comments',
    ];
    return {
      verdict: 'passing',
      reason: `${noRegression(tested)}. The patch changes only ${kinds.filter(Boolean).join(' and ')}, so it proves no fix.`,
    };
  }
  const gained = after.passed.filter(({ name }) => base.statusOf(name) !== 'passed');
  if (gained.length === 0 && split.testChanges.length === 0) return proveIn(suite, tested);
  const files = focus([...nearest, ...gained.flatMap(({ file }) => file ?? [])]);
  const named = byName(tested, testsInQuestion(tested), files);
  let decision = named && (await proveAlone(named, tested, gained));
  // A test may need its neighbours to fail, or have another name without the fix. A flaky one gets no second chance.
  if (!decision || (decision.verdict === 'passing' && !decision.flaky?.length)) {
    decision = files === suite ? undefined : await proveAlone(files, tested, gained);
  }
  // A changed fixture, snapshot or helper can turn a test in any file into a proving test.
  const mayLieElsewhere = split.testChanges.some(
    ({ path }) => !nearest.includes(path) || !after.files.includes(path),
  );
  return !decision || (decision.verdict === 'passing' && mayLieElsewhere) ? proveIn(suite, tested) : decision;
}

/**
 * Seeks the proof in a part of the suite. A test may fail just because it runs without the others, so the part is used
 * only if the patch gets the same results there as in the whole suite. Undefined otherwise.
 */
async function proveAlone(
  part: Suite,
  tested: TestedPatch,
  gained: readonly TestResult[],
): Promise<Decision | undefined> {
  const headStart = part.startAhead((ahead) => runProofAhead(ahead, tested));
  try {
    const control = await part.run(tested.patched);
    const agrees = control.agreesWith(tested.after) && gained.every(({ name }) => control.test(name));
    return agrees ? await proveIn(part, tested) : undefined;
  } finally {
    await headStart.cancel();
  }
}

async function proveIn(suite: Suite, tested: TestedPatch): Promise<Decision> {
  const { split, base, patched, testLimitMs } = tested;
  const target = withOnlyTests(tested);
  const after = await suite.run(patched);
  const before = await suite.run(target);
  const wider = suite === tested.suite ? undefined : tested.after;
  // A timeout proves nothing for a suite that is near its limit anyway: the running test may not have hung.
  const isMerelySlow = before.run.ending === 'timed-out' && after.run.durationMs > testLimitMs / 2;
  const { proofs, flaky, confirmed } = isMerelySlow
    ? { proofs: [], flaky: [], confirmed: true }
    : await confirmProofs(suite, { before: target, patched }, { base, before, after }, split, wider);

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
    const message = 'Without the fix these tests do not import or compile, so no assertion was seen to fail.';
    warnings.push(warningOf('proof-by-load-error', null, message));
  }
  if (!confirmed) {
    warnings.push(
      warningOf('unconfirmed-proof', null, 'The suite is too slow to repeat, so the proof was seen once.'),
    );
  }
  return warnings;
}
