import type { Environment } from '../../environment/environment.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import { fileResultsOf } from '../suites/file-results.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import type { Suite } from '../suites/suite.ts';
import { isWorthNarrowing } from './confirm.ts';
import { decideByCommand } from './decide-by-command.ts';
import { rejectOnFailures } from './decide-by-tests.ts';
import type { Decision } from './decision.ts';
import { listed } from './explain.ts';
import { looksFine } from './head-start.ts';
import { isNarrower, testBaseAndPatch, type TestedPatch } from './tested-patch.ts';

/** A good patch runs its nearest tests twice, so they go first only if they take this long or this share of the suite. */
const MOST_EARLY = { ms: 2000, share: 0.05 };
const ASSERTION_FAILURE =
  /^E\s+(assert |Failed: )|Assertion(Failed)?Error|\bexpect\(.*\)\.|^\s+\w+_test\.go:\d+: /m;

/** Whether running the nearest tests first could spare a bad patch a long wait, at little cost to a good one. */
export function areWorthRunningFirst(nearest: readonly string[], suite: Suite, base: Outcomes): boolean {
  if (!canRunAlone(nearest, suite, base)) return false;
  const files = fileResultsOf(base.run);
  const nearestMs = nearest.reduce((sum, path) => sum + (files.get(path)?.durationMs ?? 0), 0);
  return nearestMs <= Math.max(MOST_EARLY.ms, base.run.durationMs * MOST_EARLY.share);
}

function canRunAlone(nearest: readonly string[], suite: Suite, base: Outcomes): boolean {
  return isWorthNarrowing(base) && base.ranToEnd && isNarrower(nearest, suite, base.files);
}

/** As `rejectEarly`, for a patch that the whole suite has passed, and whose tests gave another result by themselves. */
export async function rejectDependentTests(
  environment: Environment,
  suite: Suite,
  request: VerifyRequest,
  nearest: readonly string[],
): Promise<Decision | undefined> {
  if (request.extent === 'whole' || !canRunAlone(nearest, suite, await suite.run(treesOf(request).start)))
    return undefined;
  const { decision } = (await rejectEarly(environment, suite, request, nearest)) ?? {};
  const advice = `That happens when only the nearest tests run: ${listed(nearest)}. It does not in the whole suite, but a test must not depend on the others.`;
  return decision && { ...decision, reason: `${decision.reason} ${advice}` };
}

/** The rejection, if any, that the nearest tests alone are enough for. */
export async function rejectEarly(
  environment: Environment,
  suite: Suite,
  request: VerifyRequest,
  nearest: readonly string[],
): Promise<{ tested: TestedPatch; decision: Decision } | undefined> {
  const { start, patched } = treesOf(request);
  const base = await suite.run(start);
  const near = suite.within(nearest);
  const after = await near.run(patched);
  // Tests that behave differently without the others are left to the whole suite.
  if (looksFine(after, base, nearest) || !(await near.run(start)).agreesWith(base)) return undefined;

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
