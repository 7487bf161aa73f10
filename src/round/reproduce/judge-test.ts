// Decides whether a patch of tests reproduces an issue, from runs in clean sandboxes. The model has no say in it.
import { count, firstFew, joinLines } from '../../base/text.ts';
import type { Past, Reproduction } from '../../events/reproduction.ts';
import type { Patch, PathRefusal } from '../../git/repository.ts';
import { splitPatch } from '../../verify/changes/split-patch.ts';
import type { Outcomes } from '../../verify/suites/outcomes.ts';
import type { TestResult } from '../../verify/suites/reports/report.ts';
import { describeSuiteRun } from '../../verify/suites/suite-run.ts';
import { runsToAgree } from '../../verify/verdict/confirm.ts';
import { explainFailures, listed } from '../../verify/verdict/explain.ts';
import type { PreparedBase } from '../context.ts';
import { outcomesOnCommit } from '../verify/tests-on-commit.ts';
import { nameNotFound, readResult } from './read-result.ts';
import { overlayOf } from './test-overlay.ts';

export interface TestToJudge extends PreparedBase {
  base: string;
  patch: Patch;
  versions: Past['versions'];
  /** The text. */
  report: string;
  /** The patch has been sent back before, and has returned as it was. */
  isInsisted: boolean;
  /** How many runs must agree. Default: as for a proof. */
  runs?: number;
  signal: AbortSignal;
}

/** A run on the base with the patch, and the files that it was narrowed to. */
interface FirstRun {
  outcomes: Outcomes;
  files: string[] | undefined;
}

const FLAKY_ADVICE =
  'Make it fail every time: fix its seed, clock or order, or repeat the action within the test.';

export function refusedTest(refusals: readonly PathRefusal[]): Reproduction {
  const output = joinLines(...refusals.map(({ path, reason }) => `${path}: ${reason}`));
  return rejected('It changes what no patch may change.', output);
}

function rejected(reason: string, output?: string): Reproduction {
  return { verdict: 'rejected', reason, output };
}

export async function judgeTest(test: TestToJudge): Promise<Reproduction> {
  const refusals = await test.verifier.refusalsOf(test.patch);
  if (refusals.length > 0) return refusedTest(refusals);

  const first = await runFirst(test);
  const others = await changesBesideTests(test, first?.outcomes);
  if (others.length > 0) {
    return rejected(
      `A reproduction only adds to the tests, and this also changes or deletes ${firstFew(others, 10)}. Undo that, and keep scratch files in /tmp.`,
    );
  }
  if (!first) return { verdict: 'unconfirmed', reason: 'No test command is known, so the test was not run.' };
  const { run } = first.outcomes;
  if (run.ending !== 'exited') {
    return rejected(
      `The test did not finish: ${describeSuiteRun(run)}. To show a hang, give the test a short time limit of its own.`,
      explainFailures(first.outcomes, []),
    );
  }
  return run.kind === 'per-test' ? judgeByTests(test, first) : judgeByExitCode(test, first);
}

/** Runs the changed files alone, unless that shows nothing and one of them may be a fixture of other tests. */
async function runFirst(test: TestToJudge): Promise<FirstRun | undefined> {
  const files = test.patch.changes.map(({ path }) => path);
  const outcomes = await runOnBase(test, files);
  if (!outcomes) return undefined;
  const isEnough =
    outcomes.run.kind === 'unprepared' ||
    outcomes.failures.length > 0 ||
    files.every((file) => outcomes.files.includes(file));
  if (isEnough) return { outcomes, files };
  const { verifier, base, patch, signal } = test;
  const selection = await verifier.selectionFor({ commit: base, patch, signal });
  const wider = selection && [...new Set([...files, ...selection])];
  return { outcomes: (await runOnBase(test, wider))!, files: wider };
}

function runOnBase(
  { verifier, base, patch, signal }: TestToJudge,
  files: readonly string[] | undefined,
  index = 0,
): Promise<Outcomes | undefined> {
  return verifier.outcomesOf(
    { commit: base, tree: patch.tree, label: 'the reproduction' },
    signal,
    files,
    index,
  );
}

/** The whole suite where it fits, since its run on the base is known already. Otherwise the files that ran with the test. */
async function runWithoutPatch(
  { verifier, base, patch, signal }: TestToJudge,
  { files }: FirstRun,
): Promise<Outcomes> {
  const target = { commit: base, tree: patch.baseTree, label: 'the base' };
  return (await verifier.outcomesOf(
    target,
    signal,
    (await verifier.exceedsLimit(target.tree)) ? files : undefined,
  ))!;
}

async function changesBesideTests(
  { environment, patch }: TestToJudge,
  ran: Outcomes | undefined,
): Promise<string[]> {
  const { repository, recipe } = environment;
  const { testChanges, sourceChanges } = await splitPatch(
    repository,
    recipe,
    patch,
    new Set(ran?.testOnlyFiles),
  );
  const isTest = (path: string): boolean =>
    testChanges.some((change) => change.path === path) &&
    !sourceChanges.some((change) => change.path === path);
  return patch.changes.filter(({ path, after }) => !after || !isTest(path)).map(({ path }) => path);
}

/** An exit code is the same for a test that fails and for one that does not load, so it never confirms a reproduction. */
async function judgeByExitCode(test: TestToJudge, first: FirstRun): Promise<Reproduction> {
  const { outcomes } = first;
  const output = explainFailures(outcomes, []);
  const ending = describeSuiteRun(outcomes.run);
  if (outcomes.succeeded) return rejected(`No test fails: ${ending}.`, output);
  const before = await runWithoutPatch(test, first);
  const isBrokenByTest =
    before.run.kind === 'per-test' ||
    (outcomes.run.kind === 'unprepared' && before.run.kind !== 'unprepared');
  if (isBrokenByTest) return rejected(`The test does not build or load: ${ending}.`, output);
  const reason = before.succeeded
    ? `The test command passes without this test and fails with it. It gives no result for each test, so the test may only have failed to load.`
    : `The test command fails without this test too (${describeSuiteRun(before.run)}), and gives no result for each test.`;
  return { verdict: 'unconfirmed', reason, output };
}

async function judgeByTests(test: TestToJudge, first: FirstRun): Promise<Reproduction> {
  const { outcomes } = first;
  const failing = await ownTests(test, first, 'failed');
  const sought = { text: test.patch.text, report: test.report };
  const shown = failing.filter(({ message }) => !nameNotFound(message, sought));
  if (shown.length > 0) return confirmOnBase(test, first, shown);
  if (failing.length > 0) {
    const reason = `The test fails only because it cannot find \`${nameNotFound(failing[0]?.message, sought)}\`, an error that the issue does not show.`;
    const output = explainFailures(outcomes, namesOf(failing));
    return test.isInsisted
      ? { verdict: 'unconfirmed', reason: `${reason} That may be the test's own mistake.`, output }
      : rejected(`${reason} Check its imports. If that is the very fault, submit it again as it is.`, output);
  }
  const before = outcomes.faults.length > 0 ? await runWithoutPatch(test, first) : undefined;
  const faults = outcomes.faults.filter(({ name }) => before?.statusOf(name) !== 'failed');
  if (faults.length > 0) {
    return rejected(
      'The test does not load, so nothing was seen to fail. If loading is the very thing that the issue reports, load within a test.',
      explainFailures(outcomes, namesOf(faults)),
    );
  }
  const passing = await ownTests(test, first, 'passed');
  if (passing.length > 0) return tryOlderVersions(test, first, passing);
  return rejected(
    `No new test ran, and no old one began to fail: ${describeSuiteRun(outcomes.run)}. Put the test where the test command finds it, and neither skip it nor mark it as expected to fail.`,
  );
}

/** The tests that have this status because of the patch. The base is consulted only where their files do not tell. */
async function ownTests(
  test: TestToJudge,
  first: FirstRun,
  status: TestResult['status'],
): Promise<TestResult[]> {
  const results = first.outcomes.tests.filter((result) => result.status === status);
  const isInNewFile = ({ file }: TestResult): boolean =>
    test.patch.changes.some(({ path, before }) => path === file && !before);
  if (results.every(isInNewFile)) return results;
  const before = await runWithoutPatch(test, first);
  const added = results.filter(({ name }) => before.statusOf(name) === 'missing');
  if (added.length > 0 || status !== 'failed') return added;
  // An old test counts where the patch has given it a new assertion or a new case.
  return results.filter(({ name }) => before.statusOf(name) === 'passed');
}

async function confirmOnBase(
  test: TestToJudge,
  first: FirstRun,
  failing: TestResult[],
): Promise<Reproduction> {
  const { outcomes, files } = first;
  const runs = await repeat(test, outcomes, (index) => runOnBase(test, files, index));
  const tests = namesOf(failing).filter((name) => runs.every((run) => run?.statusOf(name) === 'failed'));
  if (tests.length < failing.length) {
    const unsteady = namesOf(failing).filter((name) => !tests.includes(name));
    return rejected(
      `It is flaky: ${listed(unsteady)} did not fail in all of ${count(runs.length, 'run')} on the same code. ${FLAKY_ADVICE}`,
      explainFailures(outcomes, unsteady),
    );
  }
  return {
    verdict: 'reproduced',
    reason: `${listed(tests)} ${tests.length === 1 ? 'fails' : 'fail'} on the unchanged source, in ${everyRun(runs)}.`,
    ...evidenceOf(outcomes, { commit: test.base, tests, files, runs: runs.length }),
  };
}

/** The tests pass on the base. They still answer the issue if they fail on a version that it names. */
async function tryOlderVersions(
  test: TestToJudge,
  first: FirstRun,
  passing: TestResult[],
): Promise<Reproduction> {
  const { environment, verifier, base, patch, report, signal } = test;
  const { files } = first;
  const overlay = overlayOf(environment.repository, base, patch);
  const remarks: string[] = [];
  for (const { name: version, commit } of test.versions) {
    const runOnVersion = (index: number): Promise<Outcomes | undefined> =>
      outcomesOnCommit(verifier, { commit, overlay, files, index }, signal);
    const fails = (run: Outcomes | undefined, name: string): boolean =>
      readResult(run, { tests: [name], text: patch.text, report }).result === 'fails';
    const then = await runOnVersion(0);
    const tests = namesOf(passing).filter((name) => fails(then, name));
    if (!then || tests.length === 0) {
      const { detail } = readResult(then, { tests: namesOf(passing), text: patch.text, report });
      remarks.push(detail ? `On ${version}, ${detail}.` : `It passes on ${version} too.`);
      continue;
    }
    const old = await repeat(test, then, runOnVersion);
    const now = await repeat(test, first.outcomes, (index) => runOnBase(test, files, index));
    const isSteady = (name: string): boolean =>
      old.every((run) => fails(run, name)) && now.every((run) => run?.statusOf(name) === 'passed');
    if (!tests.every(isSteady))
      return rejected(`It is flaky: runs on the same code disagree about ${listed(tests)}. ${FLAKY_ADVICE}`);
    const verbs = tests.length === 1 ? ['fails', 'passes'] : ['fail', 'pass'];
    return {
      verdict: 'already-fixed',
      reason: `${listed(tests)} ${verbs[0]} on \`${version}\` in ${everyRun(old)}, and ${verbs[1]} on the present source.`,
      ...evidenceOf(then, { commit, version, tests, files, runs: old.length }),
    };
  }
  const advice =
    test.versions.length === 0 && 'If the issue was seen on an older version, name that in `versions`.';
  return rejected(
    [`No test fails: ${listed(namesOf(passing))} passed.`, ...remarks, advice].filter(Boolean).join(' '),
  );
}

/** The first run and its repeats. */
async function repeat(
  { runs: wanted }: TestToJudge,
  first: Outcomes,
  runAgain: (index: number) => Promise<Outcomes | undefined>,
): Promise<(Outcomes | undefined)[]> {
  const runs: (Outcomes | undefined)[] = [first];
  while (runs.length < (wanted ?? runsToAgree(first))) runs.push(await runAgain(runs.length));
  return runs;
}

function everyRun({ length }: readonly unknown[]): string {
  return `${length} of ${count(length, 'run')}`;
}

function evidenceOf(
  outcomes: Outcomes,
  failure: Omit<NonNullable<Reproduction['failure']>, 'message' | 'durationMs'>,
): Pick<Reproduction, 'output' | 'failure'> {
  const message = outcomes.test(failure.tests[0] ?? '')?.message ?? '';
  return {
    output: explainFailures(outcomes, failure.tests),
    failure: { ...failure, message, durationMs: outcomes.run.durationMs },
  };
}

function namesOf(results: readonly { name: string }[]): string[] {
  return results.map(({ name }) => name);
}
