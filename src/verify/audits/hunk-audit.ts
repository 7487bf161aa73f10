import { mapSideBySide } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import type { AuditedHunk, Warning } from '../../events/verification.ts';
import { placeOf } from '../../render/proof.ts';
import { findHunks, type Hunk } from '../changes/hunks.ts';
import type { Suite } from '../suites/suite.ts';
import { hangLimitOf, TimeBudget } from '../suites/time-budget.ts';
import { findRegressions } from '../verdict/compare.ts';
import type { Decision } from '../verdict/decision.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { findNeedingTest, type Revert } from './needing-test.ts';
import { warningOf } from './warnings.ts';

type HunkResult = Pick<AuditedHunk, 'status' | 'test'>;

/** Reverts each source hunk of a proven patch, and records which test notices. */
export async function auditHunks(
  tested: TestedPatch,
  { provenIn = tested.suite, failToPass = [], flaky = [] }: Decision,
  { repository, limits }: Environment,
  isAudited: (path: string) => boolean,
): Promise<AuditedHunk[]> {
  if (limits.auditSeconds === 0) return [];
  const { suite, focus, nearest, split, patched } = tested;
  const proofs = new Set(failToPass);
  const unsteady = new Set(flaky);
  const budget = new TimeBudget(limits.auditSeconds * 1000);

  /** Runs the tests without the hunk. Undefined when the audit has no time left for that. */
  async function tryWithout(hunk: Hunk, tests: Suite): Promise<HunkResult | undefined> {
    if (budget.leftMs <= 0) return undefined;
    const intact = await tests.run(patched);
    const target = { ...patched, tree: await hunk.revert(), label: `the patch without ${placeOf(hunk)}` };
    if (budget.leftMs < intact.run.durationMs && tests.known(target).length === 0) return undefined;
    const limit = { timeoutMs: hangLimitOf(intact.run.durationMs), budget };
    const result = await tests.probe(target, limit);
    const { run } = result;
    if (run.ending === 'timed-out' && run.durationMs < limit.timeoutMs) return undefined;
    if (run.kind === 'unprepared') return run.stage === 'build' ? { status: 'needed' } : undefined;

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
  const results = await mapSideBySide(hunks, suite.runsAtOnce, (hunk) => tryWithout(hunk, provenIn));
  // A wider selection is slower, so it runs only after every hunk has been tried with the narrower ones.
  const wider = provenIn.isByName ? [focus([...nearest, ...(provenIn.files ?? [])]), suite] : [suite];
  for (const [step, tests] of [...new Set(wider)].filter((each) => each !== provenIn).entries()) {
    const ifNoTime = step === 0 && provenIn.isByName ? 'unchecked' : 'unneeded-nearby';
    await mapSideBySide([...hunks.entries()], suite.runsAtOnce, async ([index, hunk]) => {
      if (results[index]?.status !== 'unneeded') return;
      results[index] = (await tryWithout(hunk, tests)) ?? { status: ifNoTime };
    });
  }
  return hunks.map(({ path, lines }, index) => ({ path, lines, status: 'unchecked', ...results[index] }));
}

export function warnOfUnneededHunks(hunks: readonly AuditedHunk[]): Warning[] {
  return hunks.flatMap((hunk) => {
    if (hunk.status !== 'unneeded' && hunk.status !== 'unneeded-nearby') return [];
    const tests = hunk.status === 'unneeded' ? 'No test needs' : 'None of the nearest tests needs';
    return [warningOf('untested-hunk', hunk.path, `${tests} the change at \`${placeOf(hunk)}\`.`)];
  });
}
