// What the verifier is asked to verify.
import type { FixClaim } from '../events/verification.ts';
import type { Patch } from '../git/repository.ts';
import type { TreeToTest } from './suites/suite.ts';
import type { Allowances } from './verdict/removals.ts';

/** The tests of a request that an earlier round served, and that no maintainer has replaced. */
export interface StandingTests {
  tests: readonly string[];
  /** The commit that served the request. */
  commit: string;
  /** Commits that lack the request's fix: the pull request's base first, then the start of the request's round. */
  origins: readonly string[];
}

export interface SuiteKind {
  /** The runner reports each test, and not only an exit code. */
  isPerTest: boolean;
}

export interface VerifyRequest extends Allowances {
  /** What the patch applies to: in a later round, the pull request's head. */
  commit: string;
  patch: Patch;
  /** In a later round, the pull request's base. Nothing may regress against it either. */
  baseCommit?: string;
  /**
   * After a merge, when `commit` is the base branch's and `patch` the whole pull request. The tests that it has
   * added since `forkPoint` must pass as they did on its `head`. Only `authored`, the resolution, can be forbidden.
   */
  merged?: { head: string; forkPoint: string | undefined; authored: Patch };
  standing?: readonly StandingTests[];
  /** Tests that a maintainer's request has just taken out of `standing`. */
  released?: readonly string[];
  claim?: FixClaim;
  /** Whether the patch may update a standing test after renaming something that the test uses. */
  mayRename?: boolean;
  /**
   * A pull request with more than one commit is verified in two ways. `round` is one round's patch, without the audits,
   * which are of the whole. `whole` is all that the branch holds, which people wrote too: nothing in it is forbidden,
   * and the nearest tests alone never decide.
   */
  extent?: 'round' | 'whole';
  /**
   * Called when the nearest tests have not rejected the patch and a slow suite is about to run, so that other work can
   * go on beside it. It may be called more than once. Where runs go one at a time, the suite waits for its result.
   */
  onSlowRun?: (suite: SuiteKind) => Promise<void> | undefined;
  signal?: AbortSignal;
}

export function treesOf({ commit, patch, baseCommit = commit }: VerifyRequest): {
  start: TreeToTest;
  patched: TreeToTest;
} {
  const label = baseCommit === commit ? 'the base' : "the pull request's head";
  return {
    start: { commit, tree: patch.baseTree, label },
    patched: { commit, tree: patch.tree, label: 'the patch' },
  };
}
