import { mapSideBySide } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import type { AuditedHunk, Warning } from '../../events/verification.ts';
import { placeOf } from '../../render/proof.ts';
import { findHunks, type Hunk } from '../changes/hunks.ts';
import { fileResultsOf } from '../suites/file-results.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import type { Suite } from '../suites/suite.ts';
import { hangLimitOf, TimeBudget } from '../suites/time-budget.ts';
import { findRegressions } from '../verdict/compare.ts';
import type { Decision } from '../verdict/decision.ts';
import { withoutHunk, type TestedPatch } from '../verdict/tested-patch.ts';
import { findNeedingTest, type Revert } from './needing-test.ts';
import type { FindRelatedTests } from './related-tests.ts';
import { warningOf } from './warnings.ts';

/** A suite that takes this long is not run whole for a hunk if some of its files are seen to reach the hunk's. */
const LONG_SUITE_MS = 15_000;

type HunkResult = Pick<AuditedHunk, 'status' | 'test'>;

/** Reverts each source hunk of a proven patch, and records which test notices. */
export async function auditHunks(
  tested: TestedPatch,
  { provenIn = tested.suite, failToPass = [], flaky = [] }: Decision,
  { repository, limits }: Environment,
  { isAudited, findRelated }: { isAudited: (path: string) => boolean; findRelated: FindRelatedTests },
): Promise<AuditedHunk[]> {
  if (limits.auditSeconds === 0) return [];
  const { suite, narrows, focus, nearest, split, patched, after } = tested;
  const proofs = new Set(failToPass);
  const unsteady = new Set(flaky);
  const budget = new TimeBudget(limits.auditSeconds * 1000);

  /** Runs the tests without the hunk. Undefined when the audit has no time left for that. */
  async function tryWithout(hunk: Hunk, tests: Suite): Promise<HunkResult | undefined> {
    if (budget.leftMs <= 0) return undefined;
    const target = await withoutHunk(patched, hunk);
    const [known] = tests.known(patched);
    const expectedMs = known?.run.durationMs ?? estimateMs(tests.files ?? [], after);
    const leastMs = expectedMs - ((known ?? after).run.sparedMs ?? 0);
    if (budget.leftMs < leastMs && tests.known(target).length === 0) return undefined;
    const limit = { timeoutMs: hangLimitOf(expectedMs), budget };
    const result = await tests.probe(target, limit);
    const { run } = result;
    if (run.ending === 'timed-out' && run.durationMs < limit.timeoutMs) return undefined;
    if (run.kind === 'unprepared') return run.stage === 'build' ? { status: 'needed' } : undefined;
    // The same tests run with the hunk only if something fails, since that may be for want of their neighbours.
    if (tests.files && result.tests.length > 0 && result.agreesWith(after)) return { status: 'unneeded' };

    const intact = await tests.run(patched);
    // The limit may come from an estimate that was too low.
    if (run.ending === 'timed-out' && intact.run.durationMs > limit.timeoutMs / 2) return undefined;
    const lost = findRegressions(intact, result).flatMap((name) =>
      unsteady.has(name) ? [] : (intact.test(name) ?? []),
    );
    if (lost.length === 0) return { status: result.ranToEnd ? 'unneeded' : 'needed' };
    const runAlone: Revert['runAlone'] = async (test, withHunk) => {
      if (budget.leftMs <= 0) return undefined;
      if (tests.isByName && intact.tests.length === 1) return withHunk ? intact : result;
      const alone = tests.only([test]);
      return withHunk ? alone.run(patched) : alone.probe(target, limit);
    };
    return { status: 'needed', test: await findNeedingTest({ result, lost, proofs, runAlone }) };
  }

  const all = await findHunks(repository, split.testsOnlyTree, patched.tree);
  const hunks = all.filter(({ path }) => isAudited(path));
  const tried = new Map<Hunk, { result?: HunkResult; tests: Suite }>();
  await mapSideBySide(hunks, suite.runsAtOnce, async (hunk) =>
    tried.set(hunk, { result: await tryWithout(hunk, provenIn), tests: provenIn }),
  );

  /** Tries the hunks that no test has needed so far with more tests. */
  async function widen(
    testsFor: (hunk: Hunk) => Promise<Suite>,
    { mayBeLeftOut = false } = {},
  ): Promise<void> {
    await mapSideBySide([...tried], suite.runsAtOnce, async ([hunk, last]) => {
      if (last.result?.status !== 'unneeded' || last.tests === suite) return;
      let tests = await testsFor(hunk);
      if (!last.tests.isByName && tests.files?.every((path) => last.tests.files?.includes(path))) return;
      let result = await tryWithout(hunk, tests);
      // A test that fails for want of the others cannot show that it needs the hunk.
      const [intact] = tests === suite ? [] : tests.known(patched);
      if (result?.status === 'unneeded' && intact && !intact.agreesWith(after)) {
        tests = suite;
        result = await tryWithout(hunk, tests);
      }
      if (result || !mayBeLeftOut) tried.set(hunk, { result, tests });
    });
  }

  // A wider selection is slower, so it runs only after every hunk has been tried with the narrower ones.
  const near = [...nearest, ...(provenIn.files ?? [])];
  async function widestFor({ path }: Hunk): Promise<Suite> {
    const isLong = narrows && after.run.durationMs >= LONG_SUITE_MS;
    // What stands in for a suite is all related tests, and running it for each hunk would spend its budget many times.
    if (isLong && suite.files) return focus(near);
    const related = isLong ? await findRelated(path, after.files) : undefined;
    return related ? focus([...near, ...related]) : suite;
  }
  await widen(() => Promise.resolve(focus(near)));
  await widen(widestFor, { mayBeLeftOut: true });
  return hunks.map((hunk): AuditedHunk => {
    const { result, tests } = tried.get(hunk) ?? {};
    const isOnlyNearby = result?.status === 'unneeded' && (tests !== suite || suite.files !== undefined);
    const status = isOnlyNearby ? 'unneeded-nearby' : (result?.status ?? 'unchecked');
    return { path: hunk.path, lines: hunk.lines, ...result, status };
  });
}

/** How long these files take by themselves, going by a wider run. */
function estimateMs(files: readonly string[], wider: Outcomes): number {
  const all = fileResultsOf(wider.run);
  const timeOf = (paths: Iterable<string>): number =>
    [...paths].reduce((sum, path) => sum + (all.get(path)?.durationMs ?? 0), 0);
  return Math.max(0, wider.run.durationMs - timeOf(all.keys())) + timeOf(files);
}

export function warnOfUnneededHunks(hunks: readonly AuditedHunk[]): Warning[] {
  return hunks.flatMap((hunk) => {
    if (hunk.status !== 'unneeded' && hunk.status !== 'unneeded-nearby') return [];
    const tests = hunk.status === 'unneeded' ? 'No test needs' : 'None of the nearest tests needs';
    return [warningOf('untested-hunk', hunk.path, `${tests} the change at \`${placeOf(hunk)}\`.`)];
  });
}
