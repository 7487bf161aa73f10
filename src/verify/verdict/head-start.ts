// Runs that will probably be needed are put in line early, so that their sandboxes start while other runs have the CPUs.
// Nothing is decided here: whoever needs one of these runs asks the suite for it, as if it had not been started.
import { allFinished } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import { findHunks } from '../changes/hunks.ts';
import { splitPatch, type SplitPatch } from '../changes/split-patch.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import { isShort } from '../suites/selection.ts';
import type { Suite } from '../suites/suite.ts';
import { hangLimitOf } from '../suites/time-budget.ts';
import { isQuick } from './confirm.ts';
import { withOnlyTests, withoutHunk, type TestedPatch } from './tested-patch.ts';
import { byName, testsInQuestion } from './tests-by-name.ts';

/** These runs are wasted on a patch that is not proven. Later hunks lose nothing by waiting for the verdict. */
const MOST_HUNKS = 3;

/** The nearest tests, the suite, the proof, and then the first hunks. If the nearest tests fail, they are repeated instead. */
export async function runAhead(
  { repository, recipe, limits }: Environment,
  suite: Suite,
  request: VerifyRequest,
  nearest: readonly string[],
): Promise<void> {
  const { start, patched } = treesOf(request);
  const base = await suite.run(start);
  const near = suite.within(nearest);

  async function runProof(after: Outcomes): Promise<void> {
    const reported = new Set([...base.testOnlyFiles, ...after.testOnlyFiles]);
    const split = await splitPatch(repository, recipe, request.patch, reported);
    const soFar = { suite, narrows: true, nearest, split, base, patched, after };
    const tests = testsInQuestion(soFar);
    if (tests.length === 0 || split.testsOnlyTree === patched.tree) return;
    const part = byName(soFar, tests, near) ?? near;
    const isAudited =
      request.extent !== 'round' && after.run.durationMs * MOST_HUNKS < limits.auditSeconds * 1000;
    await allFinished([runProofAhead(part, soFar), isAudited && runHunks(part, split, after)]);
  }

  async function runHunks(part: Suite, { testsOnlyTree }: SplitPatch, after: Outcomes): Promise<void> {
    const hunks = await findHunks(repository, testsOnlyTree, patched.tree);
    await allFinished(
      hunks.slice(0, MOST_HUNKS).map(async (hunk) => {
        const target = await withoutHunk(patched, hunk);
        if (target.tree !== testsOnlyTree) await part.attempt(target, hangLimitOf(after.run.durationMs));
      }),
    );
  }

  const running = near.run(patched);
  // The suite lets only a short run go first.
  const wholeAhead = isShort({ files: nearest })
    ? suite.startAhead((whole) => whole.runLike(patched, start))
    : undefined;
  try {
    const after = await running;
    if (looksFine(after, base, nearest)) await allFinished([suite.runLike(patched, start), runProof(after)]);
    else if (after.ranToEnd && isQuick(after))
      await allFinished([wholeAhead?.cancel(), near.run(patched, 1)]);
  } finally {
    await wholeAhead?.cancel();
  }
}

/** The control run and the runs without the fix. Their repeat is cancelled where no test fails, or one hangs. */
export async function runProofAhead(
  part: Suite,
  tested: Pick<TestedPatch, 'patched' | 'split'>,
): Promise<void> {
  const target = withOnlyTests(tested);
  const running = allFinished([part.run(tested.patched), part.run(target)]);
  const repeat = part.isByName ? part.startAhead((ahead) => ahead.run(target, 1)) : undefined;
  try {
    const [, before] = await running;
    const hasFailed =
      before.run.ending === 'exited' && before.tests.some(({ status }) => status === 'failed');
    if (repeat && hasFailed) await part.run(target, 1);
  } finally {
    await repeat?.cancel();
  }
}

/** Whether the nearest tests give no cause to reject the patch. */
export function looksFine(after: Outcomes, base: Outcomes, nearest: readonly string[]): boolean {
  return (
    after.ranToEnd &&
    after.failures.every(({ name }) => base.statusOf(name) === 'failed') &&
    base.passed.every(({ name, file = '' }) => !nearest.includes(file) || after.statusOf(name) === 'passed')
  );
}
