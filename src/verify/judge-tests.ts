import type { Warning } from '../events/verification.ts';
import { findNewFailures, findRegressions, type Proof } from './compare.ts';
import { confirmFailures, confirmProofs, findUnsteady, type Suspect } from './confirm.ts';
import { counted, explainFailures, listed } from './explain.ts';
import { judgeOldCommand } from './judge-command.ts';
import { withOldRunner, type Case, type Judgement } from './judgement.ts';
import { describeRun } from './suite-run.ts';
import { warning } from './warnings.ts';

/** Judges a patch whose run reached its end and reported test by test. */
export async function judgeTests(facts: Case): Promise<Judgement> {
  const { trial, split, base, baselines, retired, patched, after } = facts;
  const { added, unknown } = findNewFailures(base, after, split);
  const suspects = new Map<string, Suspect>(added.map((name) => [name, { name }]));
  const isRemovedOnRequest = (name: string): boolean =>
    retired.includes(name) && after.statusOf(name) === 'missing' && !after.faultOver(name);
  for (const { subject, outcomes, only } of baselines.toReversed()) {
    for (const name of findRegressions(outcomes, after)) {
      if (isRemovedOnRequest(name) || (only && !only.includes(name))) continue;
      suspects.set(name, { name, passedOn: subject });
    }
  }

  const nothingEverPassed =
    after.passed.length === 0 && baselines.every(({ outcomes }) => outcomes.passed.length === 0);
  if (nothingEverPassed && (base.failures.length > 0 || added.length === 0)) return judgeEmptySuite(facts);

  const { broken, flaky } = await confirmFailures(trial, patched, [...suspects.values()], split);
  const judgement =
    rejectBroken(facts, broken) ??
    (await rejectUnexplainedExit(facts)) ??
    doubtUnknownFailures(facts, unknown) ??
    (base.run.kind === 'exit-code' && base.succeeded ? await judgeOldCommand(facts) : undefined) ??
    (await seekProof(facts));
  const unsteady = [...flaky, ...(judgement.flaky ?? []), ...findUnsteady(trial.known(patched))];
  return {
    ...judgement,
    flaky: [...new Set(unsteady)].filter((name) => !broken.some((test) => test.name === name)),
  };
}

function judgeEmptySuite({ after }: Case): Judgement {
  const failures = after.failures.map((failure) => failure.name);
  const cause =
    failures.length > 0
      ? 'No test passes with or without the patch, so the tests cannot run here'
      : after.tests.length > 0
        ? 'Every test is skipped'
        : 'No tests were found';
  return {
    verdict: 'unverified',
    reason: `${cause}: ${describeRun(after.run)}.`,
    output: explainFailures(after, failures),
  };
}

function rejectBroken({ after }: Case, broken: readonly Suspect[]): Judgement | undefined {
  if (broken.length === 0) return undefined;
  const regressions = broken.filter((test) => test.passedOn).map((test) => test.name);
  const failingNew = broken.filter((test) => !test.passedOn).map((test) => test.name);
  const sentences = [];
  if (regressions.length > 0) {
    sentences.push(
      `The patch breaks ${counted(regressions.length, 'test')} that passed without it: ${listed(regressions)}.`,
    );
  }
  if (regressions.some((name) => after.statusOf(name) !== 'failed' && !after.faultOver(name))) {
    sentences.push('Skipping, renaming or removing a passing test counts as breaking it.');
  }
  if (failingNew.length > 0) sentences.push(`New and failing with the patch: ${listed(failingNew)}.`);
  const output = explainFailures(after, [...regressions, ...failingNew]);
  return { verdict: 'rejected', reason: sentences.join(' '), regressions, failingNew, output };
}

/** As in `jest && eslint`, or a coverage threshold. */
async function rejectUnexplainedExit({
  trial,
  baselines,
  patched,
  after,
}: Case): Promise<Judgement | undefined> {
  const clean = baselines.find(({ outcomes }) => outcomes.succeeded)?.outcomes;
  if (!clean || after.succeeded) return undefined;
  const runs = [...(await trial.runs(patched, 2)), ...trial.known(patched)];
  if (runs.some((run) => run.succeeded)) return undefined;
  const unexplained = runs.find((run) => run.failures.every(({ name }) => clean.statusOf(name) === 'failed'));
  if (!unexplained) return undefined;
  return {
    verdict: 'rejected',
    reason: `With the patch, ${describeRun(unexplained.run)}, and no test explains it. It exits with 0 without the patch.`,
    output: explainFailures(unexplained, []),
  };
}

function doubtUnknownFailures({ base, after }: Case, unknown: readonly string[]): Judgement | undefined {
  if (unknown.length === 0) return undefined;
  return {
    verdict: 'unverified',
    reason: `Failing with the patch: ${listed(unknown)}. That may be old, but without the patch ${describeRun(base.run)}.`,
    output: explainFailures(after, unknown),
  };
}

async function seekProof(facts: Case): Promise<Judgement> {
  const { trial, split, base, patched, after, testLimitMs } = facts;
  const warnings = [...(await warnOfMasking(facts)), ...warnOfGaps(facts)];
  const noRegression = `No regression in ${counted(after.passed.length, 'passing test')}`;
  if (split.testsOnlyTree === patched.tree) {
    return {
      verdict: 'passing',
      reason: `${noRegression}. The patch changes only tests, so it proves no fix.`,
      warnings,
    };
  }

  const subject = { ...patched, tree: split.testsOnlyTree, label: 'the base with only the test changes' };
  const before = await trial.run(subject);
  // Near the limit, the test that was running at the deadline need not have hung.
  const isMerelySlow = before.run.ending === 'timed-out' && after.run.durationMs > testLimitMs / 2;
  const { proofs, flaky, confirmed } = isMerelySlow
    ? { proofs: [], flaky: [], confirmed: true }
    : await confirmProofs(trial, { before: subject, patched }, { base, before, after }, split);

  if (proofs.length === 0) {
    const ranTests = before.ranToEnd && before.run.kind === 'per-test';
    const cause = ranTests ? '' : ` With only the test changes, ${describeRun(before.run)}.`;
    const reason = `${noRegression}, but no test is shown to fail without the fix and pass with it.${cause}`;
    return { verdict: 'passing', reason, flaky, warnings, before };
  }
  const failToPass = proofs.map((proof) => proof.name);
  const verbs = proofs.length === 1 ? 'fails without the fix and passes' : 'fail without the fix and pass';
  const reason = `${counted(proofs.length, 'test')} ${verbs} with it: ${listed(failToPass)}. ${noRegression}.`;
  warnings.push(...warnOfWeakProof(proofs, confirmed));
  return { verdict: 'proven', reason, failToPass, flaky, warnings, before };
}

function warnOfWeakProof(proofs: readonly Proof[], confirmed: boolean): Warning[] {
  const warnings = [];
  if (proofs.every((proof) => proof.by === 'load')) {
    const message = 'Without the fix these tests do not import or compile, so no assertion was seen to fail.';
    warnings.push(warning('proof-by-load-error', null, message));
  }
  if (!confirmed) {
    warnings.push(
      warning('unconfirmed-proof', null, 'The suite is too slow to repeat, so the proof was seen once.'),
    );
  }
  return warnings;
}

/** A changed conftest.py may rightly follow a changed API, or may hide a regression; a person must tell. */
async function warnOfMasking(facts: Case): Promise<Warning[]> {
  const { trial, split, base, patched } = facts;
  if (split.oldRunnerTree === patched.tree || split.sourceChanges.length === 0) return [];
  const result = await trial.run(withOldRunner(facts));
  const masked = findRegressions(base, result).filter((name) => result.statusOf(name) === 'failed');
  if (masked.length === 0) return [];
  return [
    warning(
      'masked-regression',
      null,
      `Passing only with the patch's changes to how tests run: ${listed(masked)}.`,
    ),
  ];
}

function warnOfGaps({ split, base, after }: Case): Warning[] {
  const warnings = [];
  const old = after.failures
    .map(({ name }) => name)
    .filter((name) => base.statusOf(name) === 'failed' || base.faultOver(name));
  if (old.length > 0) {
    warnings.push(warning('old-failures', null, `Failing with and without the patch: ${listed(old)}.`));
  }
  if (after.run.exitCode !== 0 && after.failures.length === 0) {
    const message = `${describeRun(after.run)}, and no test explains it. Whatever else it checks was not judged.`;
    warnings.push(warning('unexplained-exit', null, message));
  }
  const skipped = after.tests.filter((test) => test.status === 'skipped' && !base.test(test.name));
  if (skipped.length > 0) {
    const message = `New and skipped, which proves nothing: ${listed(skipped.map((test) => test.name))}.`;
    warnings.push(warning('test-not-run', skipped[0]?.file ?? null, message));
  }
  if (after.tests.every((test) => test.file)) {
    for (const { path, afterText } of split.testChanges) {
      const declaresTests = /^\s*((async )?def test|(it|test)(\.\w+)?\()/m.test(afterText);
      if (declaresTests && !after.tests.some((test) => test.file === path)) {
        warnings.push(warning('test-not-run', path, `The test command ran no test from ${path}.`));
      }
    }
  }
  return warnings;
}
