import { allFinished } from '../../base/deferred.ts';
import type { SplitPatch, TestChange } from '../changes/split-patch.ts';
import { canSelect } from '../suites/neighbours.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import type { Suite, TreeToTest } from '../suites/suite.ts';
import { findProvingTests, type ProvingTest, type Sides } from './compare.ts';

const QUICK_SUITE_MS = 5000;
const SLOW_SUITE_MS = 300_000;

/** Whether the suite is about as quick as starting a sandbox, so that running fewer tests would save nothing. */
export function isQuick(outcomes: Outcomes): boolean {
  return outcomes.run.durationMs < QUICK_SUITE_MS;
}

/** Whether a part of this suite can run alone, and would save time. */
export function isWorthNarrowing(base: Outcomes): boolean {
  return canSelect(base) && !isQuick(base);
}

/** How many runs of a tree must agree. */
export function runsToAgree(outcomes: Outcomes): number {
  return isQuick(outcomes) ? 3 : 2;
}

export interface UnconfirmedFailure {
  name: string;
  /** The tree on which it passed, for a regression. */
  passedOn?: TreeToTest;
}

export interface SortedFailures {
  broken: UnconfirmedFailure[];
  flaky: string[];
}

/**
 * Sorts the tests that would reject the patch into those that are broken and those that are flaky.
 *
 * @param wider The base's wider run, if `suite` is narrowed. It counts as one of the repeats.
 */
export async function confirmFailures(
  suite: Suite,
  patched: TreeToTest,
  unconfirmed: readonly UnconfirmedFailure[],
  split: SplitPatch,
  wider?: Outcomes,
): Promise<SortedFailures> {
  if (unconfirmed.length === 0) return { broken: [], flaky: [] };
  const first = await suite.run(patched);
  const changes = new Map(split.testChanges.map((change) => [change.path, change]));
  if (unconfirmed.some((failure) => cannotBeFlaky(failure, first, suite, changes))) {
    return { broken: [...unconfirmed], flaky: [] };
  }

  const count = runsToAgree(wider ?? first);
  const failuresIn = async (name: string, runs: number): Promise<number> =>
    (await suite.runs(patched, runs)).filter((run) => !passesIn(name, run, first)).length;
  const isSteadyOn = async (base: TreeToTest, name: string, runs: number): Promise<boolean> =>
    (await suite.runs(base, wider ? runs - 1 : runs)).every(
      (run) => !run.ranToEnd || run.statusOf(name) === 'passed',
    );

  async function isBroken({ name, passedOn }: UnconfirmedFailure): Promise<boolean> {
    const [failures, isSteady] = await allFinished([
      failuresIn(name, count),
      passedOn ? isSteadyOn(passedOn, name, count) : true,
    ]);
    if (!isSteady || !passedOn || failures === count) return isSteady && failures === count;
    // The test is steady on the base but not with the patch. More runs tell whether the patch made it flaky.
    const longer = 2 * count - 1;
    return (await failuresIn(name, longer)) >= count && (await isSteadyOn(passedOn, name, longer));
  }

  const broken: UnconfirmedFailure[] = [];
  const flaky: string[] = [];
  for (const failure of unconfirmed) {
    if (await isBroken(failure)) broken.push(failure);
    else flaky.push(failure.name);
  }
  return { broken, flaky };
}

/** A test that the patch itself deleted or skipped, or a changed test file that does not load. */
function cannotBeFlaky(
  { name, passedOn }: UnconfirmedFailure,
  after: Outcomes,
  suite: Suite,
  changes: ReadonlyMap<string, TestChange>,
): boolean {
  if (after.test(name)?.status === 'failed') return false;
  const file = passedOn ? suite.known(passedOn)[0]?.test(name)?.file : after.loadFaultOver(name)?.file;
  const change = changes.get(file ?? '');
  if (!change) return false;
  return (
    after.statusOf(name) !== 'missing' || change.afterText === '' || after.loadFaultOver(name) !== undefined
  );
}

function passesIn(name: string, run: Outcomes, first: Outcomes): boolean {
  if (!run.ranToEnd || run.run.kind !== 'per-test') return false;
  const isFault = !first.test(name) && first.statusOf(name) === 'failed';
  return isFault ? run.statusOf(name) !== 'failed' : run.statusOf(name) === 'passed';
}

interface EarlierRuns {
  /** The patch's wider run, if the suite is narrowed. It counts as one of the repeats. */
  wider?: Outcomes;
  /** Whether a narrower run gave this test the opposite result. That may have been chance, so it costs a repeat. */
  isContradicted?: (name: string) => boolean;
}

/** Keeps the proofs that hold in every run of both trees. */
export async function confirmProofs(
  suite: Suite,
  targets: { before: TreeToTest; patched: TreeToTest },
  sides: Sides,
  split: SplitPatch,
  { wider, isContradicted = () => false }: EarlierRuns = {},
): Promise<{ proofs: ProvingTest[]; flaky: string[]; confirmed: boolean }> {
  const candidates = findProvingTests(sides, split);
  if (candidates.length === 0) return { proofs: [], flaky: [], confirmed: true };
  const confirmed = sides.after.run.durationMs < SLOW_SUITE_MS;
  const extra = Number(candidates.some(({ name }) => isContradicted(name)));
  const count = confirmed ? (suite.runsToProve ?? runsToAgree(wider ?? sides.after)) + extra : 1;

  // The run before the fix is not repeated for an import error, which is never flaky, or for a hang, which is slow.
  const repeatBefore =
    candidates.some((proof) => proof.by === 'failure') && sides.before.run.ending === 'exited';
  await allFinished([
    suite.runs(targets.before, repeatBefore ? count : 1),
    suite.runs(targets.patched, wider ? count - 1 : count),
  ]);

  const holds = ({ name, by }: ProvingTest): boolean =>
    suite.known(targets.patched).every((run) => run.ranToEnd && run.statusOf(name) === 'passed') &&
    suite
      .known(targets.before)
      .every((run) => run.statusOf(name) === 'failed' || (by === 'load' && run.statusOf(name) !== 'passed'));
  const flaky = candidates.filter((proof) => !holds(proof)).map((proof) => proof.name);
  return { proofs: candidates.filter(holds), flaky, confirmed };
}

/** Tests that both passed and failed on one tree. */
export function findUnsteady(runs: readonly Outcomes[]): string[] {
  return runs
    .flatMap((run) => run.failedNames)
    .filter((name) => runs.some((run) => run.statusOf(name) === 'passed'));
}
