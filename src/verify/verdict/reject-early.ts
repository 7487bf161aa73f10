import type { Environment } from '../../environment/environment.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { fileResultsOf } from '../suites/file-results.ts';
import { canSelect } from '../suites/neighbours.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import type { Suite } from '../suites/suite.ts';
import { isQuick } from './confirm.ts';
import { decideByCommand } from './decide-by-command.ts';
import { rejectOnFailures } from './decide-by-tests.ts';
import type { Decision } from './decision.ts';
import { isNarrower, testBaseAndPatch, type TestedPatch } from './tested-patch.ts';

/** A good patch runs its nearest tests twice, so they go first only if they take this long or this share of the suite. */
const MOST_EARLY = { ms: 2000, share: 0.05 };
const ASSERTION_FAILURE =
  /^E\s+(assert |Failed: )|Assertion(Failed)?Error|\bexpect\(.*\)\.|^\s+\w+_test\.go:\d+: /m;

/** Runs the nearest tests first, so that a bad patch need not wait for the others, which are cancelled. */
export async function rejectEarly(
  environment: Environment,
  suite: Suite,
  request: VerifyRequest,
  nearest: readonly string[],
): Promise<{ tested: TestedPatch; decision: Decision } | undefined> {
  const { start, patched } = treesOf(request);
  const base = await suite.run(start);
  if (!canSelect(base) || !base.ranToEnd || isQuick(base) || !isNarrower(nearest, suite, base.files))
    return undefined;
  const files = fileResultsOf(base.run);
  const nearestMs = nearest.reduce((sum, path) => sum + (files.get(path)?.durationMs ?? 0), 0);
  if (nearestMs > Math.max(MOST_EARLY.ms, base.run.durationMs * MOST_EARLY.share)) return undefined;

  const near = suite.within(nearest);
  const running = near.run(patched);
  const cancelWhole = suite.startAhead((whole) => whole.runLike(patched, start));
  let after: Outcomes;
  try {
    after = await running;
    if (looksFine(after, base, nearest)) {
      request.onSlowRun?.({ isPerTest: true });
      await suite.runLike(patched, start);
      return undefined;
    }
  } finally {
    await cancelWhole();
  }
  // Tests that behave differently without the others are left to the whole suite.
  if (!(await near.run(start)).agreesWith(base)) return undefined;

  const tested = await testBaseAndPatch(environment, near, request, nearest);
  // The exit code of a narrowed run is ignored, since a coverage threshold would fail it.
  const decision = after.ranToEnd
    ? after.run.kind === 'per-test' && (await rejectOnFailures(tested, base))
    : await decideByCommand(tested);
  if (!decision || decision.verdict !== 'rejected') return undefined;
  // A new test's error is not enough, unlike a failed assertion: the test may only lack what another file imports.
  const { regressions = [], failingNew = [] } = decision;
  const asserts = (name: string): boolean => ASSERTION_FAILURE.test(after.test(name)?.message ?? '');
  const isSure = !after.ranToEnd || regressions.length > 0 || failingNew.some(asserts);
  return isSure ? { tested, decision } : undefined;
}

function looksFine(after: Outcomes, base: Outcomes, nearest: readonly string[]): boolean {
  return (
    after.ranToEnd &&
    after.failures.every(({ name }) => base.statusOf(name) === 'failed') &&
    base.passed.every(({ name, file = '' }) => !nearest.includes(file) || after.statusOf(name) === 'passed')
  );
}
