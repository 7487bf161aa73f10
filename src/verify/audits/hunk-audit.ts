import type { Environment } from '../../environment/environment.ts';
import type { AuditedHunk, Warning } from '../../events/verification.ts';
import { placeOf } from '../../render/proof.ts';
import { findHunks, type Hunk } from '../changes/hunks.ts';
import type { Suite } from '../suites/suite.ts';
import { findRegressions } from '../verdict/compare.ts';
import type { Decision } from '../verdict/decision.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { findNeedingTest, type Revert } from './needing-test.ts';
import { warningOf } from './warnings.ts';

/** A run that takes this much longer than with the whole patch is taken to hang. */
const HANG = { factor: 3, extraMs: 10_000 };

type HunkResult = Pick<AuditedHunk, 'status' | 'test'>;

/** Reverts each source hunk of a proven patch in turn, and records which test notices. */
export async function auditHunks(
  tested: TestedPatch,
  { provenIn = tested.suite, failToPass = [], flaky = [] }: Decision,
  { repository, limits }: Environment,
  isAudited: (path: string) => boolean,
): Promise<AuditedHunk[]> {
  if (limits.auditSeconds === 0) return [];
  const { suite, split, patched } = tested;
  const proofs = new Set(failToPass);
  const unsteady = new Set(flaky);
  const deadlineMs = performance.now() + limits.auditSeconds * 1000;

  /** Runs the tests without the hunk. Undefined when the audit has no time left for that. */
  async function tryWithout(hunk: Hunk, tests: Suite): Promise<HunkResult | undefined> {
    const intact = await tests.run(patched);
    const leftMs = deadlineMs - performance.now();
    if (leftMs <= 0) return undefined;
    const target = { ...patched, tree: await hunk.revert(), label: `the patch without ${placeOf(hunk)}` };
    if (leftMs < intact.run.durationMs && tests.known(target).length === 0) return undefined;
    const hangMs = intact.run.durationMs * HANG.factor + HANG.extraMs;
    const result = await tests.probe(target, { timeoutMs: Math.ceil(Math.min(leftMs, hangMs)) });
    const { run } = result;
    if (run.ending === 'timed-out' && run.durationMs < hangMs) return undefined;
    if (run.kind === 'unprepared') return run.stage === 'build' ? { status: 'needed' } : undefined;

    const lost = findRegressions(intact, result).flatMap((name) =>
      unsteady.has(name) ? [] : (intact.test(name) ?? []),
    );
    if (lost.length === 0) return { status: result.ranToEnd ? 'unneeded' : 'needed' };
    const runAlone: Revert['runAlone'] = async (test, withHunk) => {
      const timeoutMs = Math.ceil(Math.min(deadlineMs - performance.now(), hangMs));
      if (timeoutMs <= 0) return undefined;
      const alone = tests.only([test]);
      return withHunk ? alone.run(patched) : alone.probe(target, { timeoutMs });
    };
    return { status: 'needed', test: await findNeedingTest({ result, lost, proofs, runAlone }) };
  }

  const all = await findHunks(repository, split.testsOnlyTree, patched.tree);
  const hunks = all.filter(({ path }) => isAudited(path));
  const results: (HunkResult | undefined)[] = [];
  for (const hunk of hunks) results.push(await tryWithout(hunk, provenIn));
  // The whole suite is slow, so it runs only after every hunk has been tried with the nearest tests.
  for (const [index, hunk] of hunks.entries()) {
    if (provenIn === suite || results[index]?.status !== 'unneeded') continue;
    results[index] = (await tryWithout(hunk, suite)) ?? { status: 'unneeded-nearby' };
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
