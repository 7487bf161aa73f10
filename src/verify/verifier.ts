// Gives a patch its verdict. `changes/` splits the patch into tests and source, `suites/` runs the tests on a tree,
// `verdict/` compares the runs, and `audits/` adds warnings to a patch that passed. `projects/` does all that
// for each of several projects, and combines the verdicts.
import { SerialQueue } from '../base/serial-queue.ts';
import type { Environment } from '../environment/environment.ts';
import { adviceWithoutTests, type Project } from '../environment/recipe.ts';
import { isPublishable, type Verification } from '../events/verification.ts';
import { withTempDirectory } from '../git/git-process.ts';
import { refusalsFor } from '../git/patch-policy.ts';
import type { Patch, PathRefusal } from '../git/repository.ts';
import { describeUntested } from './audits/untested.ts';
import { judgePatch } from './judge-patch.ts';
import { verifyProjects } from './projects/verify-projects.ts';
import type { SuiteKind, VerifyRequest } from './request.ts';
import type { ChangeToTest } from './suites/choose-scope.ts';
import { CompiledTrees } from './suites/compiled/compiled-trees.ts';
import type { Outcomes } from './suites/outcomes.ts';
import type { RecordedSuite } from './suites/record/recorded-suite.ts';
import { RepositorySuites } from './suites/repository-suites.ts';
import type { TreeToTest } from './suites/suite.ts';
import { refuse, toVerification, type VerificationDraft } from './verdict/decision.ts';

/** A verifier remembers its runs by tree, so keep one for as long as its environment. */
export interface Verifier {
  /** Decides a patch's verdict. Throws only when the sandbox or git fails, or the signal aborts. */
  verify(request: VerifyRequest): Promise<Verification>;
  /** Why these changes may not be published, for a patch that gets no verdict. */
  refusalsOf(patch: Patch): Promise<PathRefusal[]>;
  /** Tests a commit ahead of need. Never throws: a later verification meets the same failure. */
  testAhead(commit: string, signal: AbortSignal): Promise<SuiteKind | undefined>;
  /**
   * Runs a commit's tests to learn their times and coverage for later verifications, and indexes its code. A suite that
   * exceeds its limit runs in pieces, each of which is kept, so a later call goes on where an aborted one ended.
   *
   * @param commit The trusted commit, or one in its history.
   */
  learn(commit: string, signal?: AbortSignal): Promise<void>;
  /** Whether a run of all tests on this tree is known to exceed the limit. Ask for only the files that matter then. */
  exceedsLimit(tree: string): Promise<boolean>;
  /** The test files that stand in for the suite on both sides of this change. Undefined where the whole suite can run. */
  selectionFor(change: ChangeToTest): Promise<string[] | undefined>;
  /**
   * One run of any tree, for enquiries that lead to no verdict. Undefined without a test command.
   *
   * @param files The only test files that matter. The runner may run more. Default: all, or where those are known to
   *   exceed the limit, the selection for what the tree changes.
   * @param index Which run of this tree, from 0. Each is made once.
   */
  outcomesOf(
    target: TreeToTest,
    signal?: AbortSignal,
    files?: readonly string[],
    index?: number,
  ): Promise<Outcomes | undefined>;
}

interface VerifierOptions {
  environment: Environment;
  protectedPaths: readonly string[];
  /** Where the base's results and the suite's record are kept for later runs. Default: nowhere. */
  dataDir?: string;
  /** How many runs of each tree must show a proof. Default: three for a quick suite, and fewer for a slow one. */
  runsToProve?: number;
  onProgress?: (line: string) => void;
}

export function createVerifier({
  environment,
  protectedPaths,
  dataDir,
  runsToProve,
  onProgress,
}: VerifierOptions): Verifier {
  const { repository } = environment;
  const { projects } = environment.recipe;
  const command = environment.recipe.commands.test?.trim() || null;
  const suites = new RepositorySuites({ environment, dataDir, runsToProve, onProgress });
  const preparations = new SerialQueue();

  async function examine(request: VerifyRequest, compiled: CompiledTrees): Promise<VerificationDraft> {
    const { commit, patch, signal } = request;
    if (patch.changes.length === 0) {
      return { verdict: 'rejected', reason: 'The patch is empty: it changes no file.' };
    }
    const authored = request.merged?.authored ?? patch;
    const refusals =
      request.extent === 'whole' ? [] : await refusalsFor(repository, authored, { protectedPaths });
    if (refusals.length > 0) return refuse(refusals);
    if (command === null) {
      const reason = `No test command was detected. ${adviceWithoutTests(environment.recipe)}`;
      return { verdict: 'unverified', reason };
    }
    if ((await repository.treeOf(commit)) !== patch.baseTree) {
      throw new Error(`The patch was made for tree ${patch.baseTree}, which is not the tree of ${commit}.`);
    }
    await preparations.settled();
    if (projects) {
      const suiteOf = (project: Project): RecordedSuite => suites.of(project, signal, compiled);
      return verifyProjects({ environment, projects, suiteOf, onProgress }, request);
    }
    const judgement = await judgePatch(suites.of(undefined, signal, compiled), request, onProgress);
    try {
      if (!isPublishable(judgement.draft.verdict)) return judgement.draft;
      const draft = await judgement.audit({
        isProven: judgement.draft.verdict === 'proven',
        covers: () => true,
        claim: request.claim,
        claimEnvironment: environment,
      });
      const { untested = [], reason } = draft;
      return untested.length > 0 ? { ...draft, reason: `${describeUntested(untested)} ${reason}` } : draft;
    } finally {
      await judgement.close();
    }
  }

  return {
    async verify(request) {
      const startedMs = performance.now();
      const draft = await withTempDirectory((directory) => examine(request, new CompiledTrees(directory)));
      const verification = toVerification({ command, ...draft }, request.patch.tree);
      return { ...verification, durationMs: Math.round(performance.now() - startedMs) };
    },
    refusalsOf: (patch) => refusalsFor(repository, patch, { protectedPaths }),
    async testAhead(commit, signal) {
      // Which projects a patch will need is not known yet, and a verification would wait for all of them.
      if (projects || command === null) return undefined;
      return preparations.run(() => suites.testAhead(commit, signal)).catch(() => undefined);
    },
    async learn(commit, signal) {
      if (command !== null) await suites.learn(commit, signal);
    },
    async exceedsLimit(tree) {
      await preparations.settled();
      return suites.exceedsLimit(tree);
    },
    async selectionFor(change) {
      await preparations.settled();
      return command === null ? undefined : suites.selectionFor(change);
    },
    async outcomesOf(target, signal, files, index) {
      await preparations.settled();
      return command === null ? undefined : suites.run(target, { files, index, signal });
    },
  };
}
