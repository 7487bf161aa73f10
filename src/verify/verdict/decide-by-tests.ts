import { count } from '../../base/text.ts';
import { isPublishable, type Removal } from '../../events/verification.ts';
import { findGaps } from '../audits/gaps.ts';
import { shadowedTests } from '../changes/shadowed-tests.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import { describeSuiteRun } from '../suites/suite-run.ts';
import type { Suite } from '../suites/suite.ts';
import { findNewFailures, findRegressions } from './compare.ts';
import { confirmFailures, findUnsteady, type SortedFailures, type UnconfirmedFailure } from './confirm.ts';
import { checkOldCommand } from './decide-by-command.ts';
import type { Decision } from './decision.ts';
import { explainFailures, listed } from './explain.ts';
import { seekProof, type RejectAlone } from './seek-proof.ts';
import { withOnlyTests, type TestedPatch } from './tested-patch.ts';
import { byName } from './tests-by-name.ts';

/** Decides on a patch whose run reached its end and reported test by test. */
export async function decideByTests(tested: TestedPatch, rejectAlone: RejectAlone): Promise<Decision> {
  const { suite, base, baselines, patched, after } = tested;
  const { unconfirmed, unknown, removed } = findUnconfirmedFailures(tested);
  const nothingEverPassed =
    after.passed.length === 0 && baselines.every(({ outcomes }) => outcomes.passed.length === 0);
  if (nothingEverPassed && (base.failures.length > 0 || unconfirmed.length === 0))
    return decideEmptySuite(tested);

  const { broken, flaky } = await confirmNearestFirst(tested, unconfirmed);
  const objection =
    rejectBroken(tested, broken) ??
    rejectShadowing(tested) ??
    (await rejectUnexplainedExit(tested)) ??
    unverifiedIfUnknown(tested, unknown) ??
    (base.run.kind === 'exit-code' && base.succeeded ? await checkOldCommand(tested) : undefined);
  const decision = objection ?? (await seekProofOrRegression(tested, rejectAlone));
  const unsteady = [...flaky, ...(decision.flaky ?? []), ...findUnsteady(suite.known(patched))];
  const gaps = !isPublishable(decision.verdict) ? [] : await findGaps(tested, unsteady);
  const brokenNames = new Set(broken.map(({ name }) => name));
  return {
    ...decision,
    removed,
    warnings: [...gaps, ...(decision.warnings ?? [])],
    flaky: [...new Set(unsteady)].filter((name) => !brokenNames.has(name)),
  };
}

/** Seeks the proof. Its run without the fix can also reveal a regression in a test that was flaky on the base. */
async function seekProofOrRegression(tested: TestedPatch, rejectAlone: RejectAlone): Promise<Decision> {
  const { suite, split, base, patched, after } = tested;
  const decision = await seekProof(tested, rejectAlone);
  const passedOn = withOnlyTests(tested);
  const unconfirmed = after.failures
    .filter(({ name }) => base.statusOf(name) === 'failed' && decision.before?.statusOf(name) === 'passed')
    .map(({ name }) => ({ name, passedOn }));
  const { broken, flaky } = await confirmFailures(suite, patched, unconfirmed, split);
  return rejectBroken(tested, broken) ?? { ...decision, flaky: [...flaky, ...(decision.flaky ?? [])] };
}

function rejectShadowing({ split, base }: TestedPatch): Decision | undefined {
  const shadowed = new Map(split.testChanges.map((change) => [change.path, new Set(shadowedTests(change))]));
  const regressions = base.passed
    .filter(({ name, file = '' }) => {
      const titles = shadowed.get(file);
      if (!titles?.size) return false;
      const parts = name.replace(/\[.*/s, '').split(/::|\./);
      return [1, 2].some((length) => titles.has(parts.slice(-length).join('.')));
    })
    .map(({ name }) => name);
  if (regressions.length === 0) return undefined;
  const reason = `The patch defines ${listed(regressions)} a second time, so only one of the two runs. Give the new test a name of its own.`;
  return { verdict: 'rejected', reason, regressions };
}

/** The rejection, if any, that a narrowed run is enough to justify. */
export async function rejectOnFailures(tested: TestedPatch, wider: Outcomes): Promise<Decision | undefined> {
  const { suite, patched, split } = tested;
  const { unconfirmed } = findUnconfirmedFailures(tested);
  const { broken, flaky } =
    (await confirmByName(tested, unconfirmed, suite)) ??
    (await confirmFailures(suite, patched, unconfirmed, split, wider));
  const rejection = rejectBroken(tested, broken);
  return rejection && { ...rejection, flaky };
}

function findUnconfirmedFailures({ split, base, baselines, allowedRemoval, after }: TestedPatch): {
  unconfirmed: UnconfirmedFailure[];
  unknown: string[];
  removed: Removal[];
} {
  const { added, unknown } = findNewFailures(base, after, split);
  const unconfirmed = new Map<string, UnconfirmedFailure>(added.map((name) => [name, { name }]));
  const removed = new Map<string, Removal>();
  for (const { target, outcomes, only } of baselines.toReversed()) {
    for (const name of findRegressions(outcomes, after)) {
      if (only && !only.has(name)) continue;
      const removal = allowedRemoval(name);
      if (!removal) unconfirmed.set(name, { name, passedOn: target });
      else if (removal !== 'retired') removed.set(name, removal);
    }
  }
  return { unconfirmed: [...unconfirmed.values()], unknown, removed: [...removed.values()] };
}

/**
 * Reruns the failing tests alone, or else their files, which is enough to confirm a failure. Only the whole suite can
 * show that one is flaky, since a test that another test breaks passes alone.
 */
async function confirmNearestFirst(
  tested: TestedPatch,
  unconfirmed: readonly UnconfirmedFailure[],
): Promise<SortedFailures> {
  const { suite, focus, split, patched, after } = tested;
  const files = unconfirmed.flatMap(({ name }) => after.test(name)?.file ?? []);
  const near = files.length === unconfirmed.length ? focus(files) : suite;
  const sorted =
    (await confirmByName(tested, unconfirmed, near)) ??
    (near === suite ? undefined : await confirmAlone(near, tested, unconfirmed));
  return sorted?.broken.length ? sorted : confirmFailures(suite, patched, unconfirmed, split);
}

/** Undefined unless all are confirmed, since a test that needs its neighbours would be taken for a flaky one. */
async function confirmByName(
  tested: TestedPatch,
  unconfirmed: readonly UnconfirmedFailure[],
  wider: Suite,
): Promise<SortedFailures | undefined> {
  const tests = unconfirmed.flatMap(({ name }) => tested.after.test(name) ?? []);
  const named = tests.length === unconfirmed.length ? byName(tested, tests, wider) : undefined;
  const sorted = named && (await confirmAlone(named, tested, unconfirmed));
  return sorted?.flaky.length === 0 ? sorted : undefined;
}

/** Undefined when the patch gets other results in this part of the suite than within it. */
async function confirmAlone(
  part: Suite,
  { split, base, patched, after }: TestedPatch,
  unconfirmed: readonly UnconfirmedFailure[],
): Promise<SortedFailures | undefined> {
  const seen = await part.run(patched);
  const agrees = seen.agreesWith(after) && unconfirmed.every(({ name }) => seen.test(name));
  return agrees ? confirmFailures(part, patched, unconfirmed, split, base) : undefined;
}

function decideEmptySuite({ after }: TestedPatch): Decision {
  const failures = after.failedNames;
  const cause =
    failures.length > 0
      ? 'No test passes with or without the patch, so the tests cannot run here'
      : after.tests.length > 0
        ? 'Every test is skipped'
        : 'No tests were found';
  return {
    verdict: 'unverified',
    reason: `${cause}: ${describeSuiteRun(after.run)}.`,
    output: explainFailures(after, failures),
  };
}

function rejectBroken({ after }: TestedPatch, broken: readonly UnconfirmedFailure[]): Decision | undefined {
  if (broken.length === 0) return undefined;
  const regressions = broken.filter((test) => test.passedOn).map((test) => test.name);
  const failingNew = broken.filter((test) => !test.passedOn).map((test) => test.name);
  const sentences = [];
  if (regressions.length > 0) {
    sentences.push(
      `The patch breaks ${count(regressions.length, 'test')} that passed without it: ${listed(regressions)}.`,
    );
  }
  if (regressions.some((name) => after.statusOf(name) !== 'failed' && !after.faultOver(name))) {
    sentences.push(
      'Skipping, renaming or removing a passing test counts as breaking it, unless that is declared with a reason.',
    );
  }
  if (failingNew.length > 0) sentences.push(`New and failing with the patch: ${listed(failingNew)}.`);
  const output = explainFailures(after, [...regressions, ...failingNew]);
  return { verdict: 'rejected', reason: sentences.join(' '), regressions, failingNew, output };
}

/** Rejects a new failing exit code that no test explains, as from `jest && eslint` or a coverage threshold. */
async function rejectUnexplainedExit({
  suite,
  baselines,
  patched,
  after,
}: TestedPatch): Promise<Decision | undefined> {
  const clean = baselines.find(({ outcomes }) => outcomes.succeeded)?.outcomes;
  if (!clean || after.succeeded) return undefined;
  const runs = [...(await suite.runs(patched, 2)), ...suite.known(patched)];
  if (runs.some((run) => run.succeeded)) return undefined;
  const unexplained = runs.find((run) => run.failures.every(({ name }) => clean.statusOf(name) === 'failed'));
  if (!unexplained) return undefined;
  return {
    verdict: 'rejected',
    reason: `With the patch, ${describeSuiteRun(unexplained.run)}, and no test explains it. It exits with 0 without the patch.`,
    output: explainFailures(unexplained, []),
  };
}

function unverifiedIfUnknown({ base, after }: TestedPatch, unknown: readonly string[]): Decision | undefined {
  if (unknown.length === 0) return undefined;
  return {
    verdict: 'unverified',
    reason: `Failing with the patch: ${listed(unknown)}. That may be old, but without the patch ${describeSuiteRun(base.run)}.`,
    output: explainFailures(after, unknown),
  };
}
