import type { Verification } from '../events/verification.ts';
import type { Environment, SetupError } from '../workspace/environment.ts';
import { refusalsFor } from '../workspace/patch-policy.ts';
import type { Patch, Refusal } from '../workspace/repository.ts';
import { findUntestedChanges } from './break-on-purpose.ts';
import { splitPatch } from './changes/split-patch.ts';
import { clip, listed } from './explain.ts';
import { judgeCommand } from './judge-command.ts';
import { judgeTests } from './judge-tests.ts';
import type { Baseline, Case, Judgement } from './judgement.ts';
import type { Outcomes } from './outcomes.ts';
import { totalsOf } from './suite-run.ts';
import { createTrial, type RunMemory, type Subject, type Trial } from './trial.ts';
import { auditTestChanges, warning } from './warnings.ts';

export interface VerifyRequest {
  /** What the patch applies to: in a later round, the pull request's head. */
  commit: string;
  patch: Patch;
  /** In a later round, the pull request's base. Nothing may regress against it either. */
  baseCommit?: string;
  /** Tests of requirements that a maintainer has since replaced. They may be removed, though not left failing. */
  retired?: readonly string[];
  /**
   * After a merge, when `commit` is the base branch's and `patch` the whole pull request. The tests that it has
   * added since `forkPoint` must pass as they did on its `head`. Only `authored`, the resolution, can be forbidden.
   */
  merged?: { head: string; forkPoint: string | undefined; authored: Patch };
  signal?: AbortSignal;
}

/** Remembers its runs by tree, so keep one for as long as its environment. */
export interface Verifier {
  /** Throws only when the sandbox or git fails, or the signal aborts. */
  verify(request: VerifyRequest): Promise<Verification>;
  /** One run of any tree, for enquiries that lead to no verdict. Undefined without a test command. */
  outcomesOf(subject: Subject, signal?: AbortSignal): Promise<Outcomes | undefined>;
}

export interface VerifierOptions {
  environment: Environment;
  protectedPaths: readonly string[];
  onProgress?: (line: string) => void;
}

type Findings = Judgement & Partial<Pick<Verification, 'evidence' | 'tests' | 'totals'>>;

const MAX_REFUSALS_BYTES = 8000;

export function createVerifier({ environment, protectedPaths, onProgress }: VerifierOptions): Verifier {
  const memory: RunMemory = new Map();
  const command = environment.recipe.commands.test?.trim() || null;

  async function examine(request: VerifyRequest): Promise<Findings> {
    const { patch, signal } = request;
    if (patch.changes.length === 0) {
      return { verdict: 'rejected', reason: 'The patch is empty: it changes no file.' };
    }
    const refusals = await refusalsFor(environment.repository, request.merged?.authored ?? patch, {
      protectedPaths,
    });
    if (refusals.length > 0) return refuse(refusals);
    if (command === null) {
      const reason = 'No test command was detected. Set `test` in .github/fixwright.yml.';
      return { verdict: 'unverified', reason };
    }
    const trial = createTrial({ environment, command, memory, onProgress, signal });
    return judge(await openCase(environment, trial, request), environment);
  }

  return {
    async verify(request) {
      const startedMs = performance.now();
      const verification = toVerification(await examine(request), request.patch.tree);
      return { ...verification, command, durationMs: Math.round(performance.now() - startedMs) };
    },
    outcomesOf: async (subject, signal) =>
      command === null
        ? undefined
        : createTrial({ environment, command, memory, onProgress, signal }).run(subject),
  };
}

/** The verdict on a patch that makes a forbidden change, for which nothing needs to run. */
export function refusedVerification(tree: string, refusals: readonly Refusal[]): Verification {
  return toVerification(refuse(refusals), tree);
}

/** The verdict on any patch where setup fails without it. */
export function unpreparedVerification(tree: string, error: SetupError): Verification {
  const output = clip(error.details, MAX_REFUSALS_BYTES);
  return toVerification({ verdict: 'unverified', reason: error.message, output }, tree);
}

function refuse(refusals: readonly Refusal[]): Findings {
  return {
    verdict: 'rejected',
    reason: `The patch makes a forbidden change to ${listed(refusals.map(({ path }) => path))}. ${refusals[0]?.reason}`,
    warnings: refusals.map(({ path, reason }) => warning('forbidden', path, reason)),
    output: clip(refusals.map(({ path, reason }) => `${path}: ${reason}`).join('\n'), MAX_REFUSALS_BYTES),
  };
}

function toVerification(findings: Findings, tree: string): Verification {
  return {
    verdict: findings.verdict,
    reason: findings.reason,
    evidence: findings.evidence ?? 'none',
    command: null,
    tree,
    failToPass: findings.failToPass ?? [],
    regressions: findings.regressions ?? [],
    failingNew: findings.failingNew ?? [],
    flaky: findings.flaky ?? [],
    tests: findings.tests ?? [],
    totals: findings.totals ?? { passed: 0, failed: 0, skipped: 0 },
    warnings: findings.warnings ?? [],
    output: findings.output ?? '',
    durationMs: 0,
  };
}

async function openCase(environment: Environment, trial: Trial, request: VerifyRequest): Promise<Case> {
  const { repository, recipe, limits } = environment;
  const { commit, patch, baseCommit = commit, retired = [], merged } = request;
  const baseline = async (of: string, label: string): Promise<Baseline> => {
    const subject = { commit: of, tree: await repository.treeOf(of), label };
    return { subject, outcomes: await trial.run(subject) };
  };
  if ((await repository.treeOf(commit)) !== patch.baseTree) {
    throw new Error(`The patch was made for tree ${patch.baseTree}, which is not the tree of ${commit}.`);
  }

  const head = await baseline(commit, baseCommit === commit ? 'the base' : "the pull request's head");
  const baselines =
    baseCommit === commit ? [head] : [head, await baseline(baseCommit, "the pull request's base")];
  if (merged) {
    const own = await baseline(merged.head, "the pull request's head");
    const fork = merged.forkPoint ? await baseline(merged.forkPoint, "the pull request's old base") : head;
    const only = own.outcomes.passed
      .map(({ name }) => name)
      .filter((name) => fork.outcomes.statusOf(name) !== 'passed');
    baselines.push({ ...own, only });
  }
  const patched = { commit, tree: patch.tree, label: 'the patch' };
  const after = await trial.run(patched);

  const reported = [...head.outcomes.tests, ...after.tests].flatMap((test) =>
    test.file && !test.inline ? [test.file] : [],
  );
  const split = await splitPatch(repository, recipe, patch, new Set(reported));
  return {
    trial,
    split,
    base: head.outcomes,
    baselines,
    retired,
    patched,
    after,
    testLimitMs: limits.testSeconds * 1000,
  };
}

async function judge(facts: Case, { repository }: Environment): Promise<Findings> {
  const { trial, split, patched, after } = facts;
  const isPerTest = after.run.kind === 'per-test';
  const judgement = await (isPerTest && after.ranToEnd ? judgeTests(facts) : judgeCommand(facts));

  const warnings = [...auditTestChanges(split.testChanges), ...(judgement.warnings ?? [])];
  if (judgement.flaky?.length) {
    const message = `Not counted, as results varied between runs of the same code: ${listed(judgement.flaky)}.`;
    warnings.push(warning('flaky', null, message));
  }
  if (judgement.verdict === 'passing') {
    warnings.push(...(await findUntestedChanges(trial, repository, patched, split.sourceChanges)));
  }
  return {
    ...judgement,
    warnings,
    evidence: after.run.kind === 'unprepared' ? 'none' : after.run.kind,
    tests: tabulate(facts, judgement),
    totals: totalsOf(after.run),
  };
}

/** Where the run with only the test changes was not needed, `before` is the base's result. */
function tabulate({ base, after, split, patched }: Case, judgement: Judgement): Verification['tests'] {
  const { failToPass = [], regressions = [], failingNew = [], flaky = [] } = judgement;
  const before = judgement.before ?? (split.testsOnlyTree === patched.tree ? after : base);
  const proofs = new Set(failToPass);
  const added = base.run.kind === 'per-test' ? after.tests.filter((test) => !base.test(test.name)) : [];
  const names = new Set([
    ...failToPass,
    ...regressions,
    ...failingNew,
    ...flaky,
    ...added.map((test) => test.name),
  ]);
  return [...names].map((name) => ({
    name,
    before: proofs.has(name) ? 'failed' : before.statusOf(name),
    after: after.statusOf(name),
  }));
}
