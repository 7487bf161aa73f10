import { allFinished } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import { placeOf } from '../../render/proof.ts';
import type { Hunk } from '../changes/hunks.ts';
import { splitPatch, type SplitPatch } from '../changes/split-patch.ts';
import { treesOf, type VerifyRequest } from '../request.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import type { Suite, TreeToTest } from '../suites/suite.ts';
import { isWorthNarrowing } from './confirm.ts';
import { Identities } from './identity/identities.ts';
import { createSubtestLister } from './identity/subtests.ts';
import { readTextEdits } from './identity/text-edits.ts';
import { createRemovalCheck, type RemovalCheck } from './removals.ts';

/** Runs the baselines and the patch once each. */
export async function testBaseAndPatch(
  { repository, recipe, limits }: Environment,
  plain: Suite,
  request: VerifyRequest,
  nearest: readonly string[],
): Promise<TestedPatch> {
  const { commit, patch, baseCommit = commit, merged } = request;
  const { start, patched } = treesOf(request);
  const baseline = async (of: string, label: string): Promise<Baseline> => {
    const target = { commit: of, tree: await repository.treeOf(of), label };
    return { target, outcomes: await plain.run(target) };
  };

  const head = await baseline(commit, start.label);
  const [pullBase, own, oldBase, first] = await allFinished([
    baseCommit === commit ? undefined : baseline(baseCommit, "the pull request's base"),
    merged && baseline(merged.head, "the pull request's head"),
    merged?.forkPoint ? baseline(merged.forkPoint, "the pull request's old base") : undefined,
    plain.runLike(patched, start),
  ]);
  const baselines = pullBase ? [head, pullBase] : [head];
  const fork = oldBase ?? head;

  const earlier = own ? [own, ...baselines, fork] : baselines;
  const identities = new Identities({
    readEdits: (tree) => readTextEdits(repository, tree, patched.tree),
    resultsOf: createSubtestLister(
      earlier.map(({ outcomes }) => outcomes),
      first,
    ),
  });
  const suite = identities.follow(plain);
  const after = await identities.adopt(patched, first);
  for (const entry of new Set(earlier)) {
    entry.outcomes = await identities.adopt(entry.target, entry.outcomes, () => plain.run(entry.target, 1));
  }
  if (own) {
    const added = own.outcomes.passed.filter(({ name }) => fork.outcomes.statusOf(name) !== 'passed');
    baselines.push({ ...own, only: new Set(added.map(({ name }) => name)) });
  }
  const base = head.outcomes;
  const targets = [...earlier.map(({ target }) => target), patched];
  const surely = identities.createFinder(targets, false);
  const loosely = identities.createFinder(targets, true);

  const narrows = isWorthNarrowing(base);
  return {
    suite,
    nearest,
    narrows,
    focus: (files) => (narrows && isNarrower(files, suite, base.files) ? suite.within(files) : suite),
    split: await splitPatch(
      repository,
      recipe,
      patch,
      new Set([...base.testOnlyFiles, ...after.testOnlyFiles]),
    ),
    base,
    baselines,
    allowedRemoval: createRemovalCheck(request, after, { surely, loosely }),
    namesNow: loosely,
    patched,
    after,
    testLimitMs: limits.testSeconds * 1000,
  };
}

/** Whether running just `files` would leave anything out. */
export function isNarrower(files: readonly string[], suite: Suite, reported: readonly string[]): boolean {
  const all = reported.length > 0 ? reported : suite.files;
  const chosen = new Set(files);
  return chosen.size > 0 && (!all || all.some((path) => !chosen.has(path)));
}

interface Baseline {
  target: TreeToTest;
  outcomes: Outcomes;
  /** The tests that must still pass. Default: all that passed. */
  only?: ReadonlySet<string>;
}

/** What is known once the base and the whole patch have each been tested. A test has one name in all its runs. */
export interface TestedPatch {
  suite: Suite;
  /** The test files nearest to the patch. */
  nearest: readonly string[];
  /** False for a suite that is quick or cannot be narrowed. */
  narrows: boolean;
  /** The suite narrowed to these test files, or `suite` itself if it is quick or cannot be narrowed. */
  focus: (files: readonly string[]) => Suite;
  split: SplitPatch;
  /** What the patch applies to. */
  base: Outcomes;
  /** `base`, and in a later round the pull request's base. Nothing may regress against any of them. */
  baselines: readonly Baseline[];
  allowedRemoval: RemovalCheck;
  /** The present names of the tests that a name from an earlier round may mean. */
  namesNow: (name: string) => string[];
  patched: TreeToTest;
  after: Outcomes;
  testLimitMs: number;
}

export function withOldRunner({ patched, split }: TestedPatch): TreeToTest {
  return { ...patched, tree: split.oldRunnerTree, label: 'the patch without its changes to how tests run' };
}

export function withOnlyTests({ patched, split }: Pick<TestedPatch, 'patched' | 'split'>): TreeToTest {
  return { ...patched, tree: split.testsOnlyTree, label: 'the base with only the test changes' };
}

export async function withoutHunk(patched: TreeToTest, hunk: Hunk): Promise<TreeToTest> {
  return { ...patched, tree: await hunk.revert(), label: `the patch without ${placeOf(hunk)}` };
}
