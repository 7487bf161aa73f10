// Gives a patch its verdict. `changes/` splits the patch into tests and source, `suites/` runs the tests on a tree,
// `verdict/` compares the runs, and `audits/` adds warnings to a patch that passed. `projects/` does all that
// for each of several projects, and combines the verdicts.
import { SerialQueue } from '../base/serial-queue.ts';
import type { Environment } from '../environment/environment.ts';
import { adviceWithoutTests, type Project } from '../environment/recipe.ts';
import { isPublishable, type Verification } from '../events/verification.ts';
import { refusalsFor } from '../git/patch-policy.ts';
import type { Patch, PathRefusal } from '../git/repository.ts';
import { describeUntested } from './audits/untested.ts';
import { judgePatch } from './judge-patch.ts';
import { verifyProjects } from './projects/verify-projects.ts';
import type { VerifyRequest } from './request.ts';
import { createBaseCache } from './suites/base-cache.ts';
import type { Outcomes } from './suites/outcomes.ts';
import { RunMemory } from './suites/run-memory.ts';
import { createSuite, type Suite, type TreeToTest } from './suites/suite.ts';
import { refuse, toVerification, type VerificationDraft } from './verdict/decision.ts';

/** A verifier remembers its runs by tree, so keep one for as long as its environment. */
export interface Verifier {
  /** Decides a patch's verdict. Throws only when the sandbox or git fails, or the signal aborts. */
  verify(request: VerifyRequest): Promise<Verification>;
  /** Why these changes may not be published, for a patch that gets no verdict. */
  refusalsOf(patch: Patch): Promise<PathRefusal[]>;
  /** Tests a commit ahead of need. Never throws: a later verification meets the same failure. */
  testAhead(commit: string, signal: AbortSignal): Promise<void>;
  /**
   * One run of any tree, for enquiries that lead to no verdict. Undefined without a test command.
   *
   * @param files The only test files that matter. The runner may run more.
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
  /** Where the base's results are kept for later runs. Default: nowhere. */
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
  const memory = new RunMemory();
  const cache = dataDir === undefined ? undefined : createBaseCache(dataDir, environment);
  const command = environment.recipe.commands.test?.trim() || null;
  const suiteFor = (signal?: AbortSignal): Suite | undefined =>
    command === null
      ? undefined
      : createSuite({ environment, command, memory, cache, runsToProve, onProgress, signal });
  const preparations = new SerialQueue();
  const { projects } = environment.recipe;
  const projectMemories = new Map(
    projects?.map((project): [Project, RunMemory] => [project, new RunMemory()]),
  );

  function suiteOfProject(project: Project, own: Environment, signal: AbortSignal | undefined): Suite {
    return createSuite({
      environment: own,
      command: project.commands.test?.trim() ?? '',
      memory: projectMemories.get(project) ?? new RunMemory(),
      cache: dataDir === undefined ? undefined : createBaseCache(dataDir, own),
      runsToProve,
      onProgress: (line) => onProgress?.(`${line} [${project.name}]`),
      signal,
    });
  }

  async function examine(request: VerifyRequest): Promise<VerificationDraft> {
    const { commit, patch, signal } = request;
    if (patch.changes.length === 0) {
      return { verdict: 'rejected', reason: 'The patch is empty: it changes no file.' };
    }
    const authored = request.merged?.authored ?? patch;
    const refusals =
      request.extent === 'whole' ? [] : await refusalsFor(repository, authored, { protectedPaths });
    if (refusals.length > 0) return refuse(refusals);
    const suite = suiteFor(signal);
    if (!suite) {
      const reason = `No test command was detected. ${adviceWithoutTests(environment.recipe)}`;
      return { verdict: 'unverified', reason };
    }
    if ((await repository.treeOf(commit)) !== patch.baseTree) {
      throw new Error(`The patch was made for tree ${patch.baseTree}, which is not the tree of ${commit}.`);
    }
    await preparations.settled();
    if (projects) {
      const suiteOf = (project: Project, own: Environment): Suite => suiteOfProject(project, own, signal);
      return verifyProjects({ environment, projects, suiteOf, onProgress }, request);
    }
    const judgement = await judgePatch(environment, suite, request, onProgress);
    if (!isPublishable(judgement.draft.verdict)) return judgement.draft;
    const draft = await judgement.audit({
      isProven: judgement.draft.verdict === 'proven',
      covers: () => true,
      claim: request.claim,
      claimEnvironment: environment,
    });
    const { untested = [], reason } = draft;
    return untested.length > 0 ? { ...draft, reason: `${describeUntested(untested)} ${reason}` } : draft;
  }

  return {
    async verify(request) {
      const startedMs = performance.now();
      const verification = toVerification({ command, ...(await examine(request)) }, request.patch.tree);
      return { ...verification, durationMs: Math.round(performance.now() - startedMs) };
    },
    refusalsOf: (patch) => refusalsFor(repository, patch, { protectedPaths }),
    async testAhead(commit, signal) {
      // Which projects a patch will need is not known yet, and a verification would wait for all of them.
      if (projects) return;
      const run = async (): Promise<unknown> =>
        suiteFor(signal)?.run({ commit, tree: await repository.treeOf(commit), label: 'the base' });
      await preparations.run(run).catch(() => undefined);
    },
    async outcomesOf(target, signal, files, index) {
      await preparations.settled();
      const suite = suiteFor(signal);
      return (files?.length ? suite?.within(files) : suite)?.run(target, index);
    },
  };
}
