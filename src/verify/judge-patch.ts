// Judges a patch by one suite: first the verdict, and then the audits of a patch that passed.
import { allFinished } from '../base/deferred.ts';
import type { Environment } from '../environment/environment.ts';
import { isPublishable, type FixClaim, type Warning } from '../events/verification.ts';
import { isCode } from '../git/path-kinds.ts';
import { describeScope } from '../render/scope.ts';
import { measureClaim } from './audits/claims.ts';
import { findHollowSigns } from './audits/hollow/hollow-signs.ts';
import { auditHunks, warnOfUnneededHunks } from './audits/hunk-audit.ts';
import { warnOfLeftoverPackages } from './audits/leftover-packages.ts';
import { createRelatedTestFinder, type FindRelatedTests } from './audits/related-tests.ts';
import { runStaticChecks } from './audits/static-checks.ts';
import { findUntested } from './audits/untested.ts';
import { findScratchFiles, warningOf } from './audits/warnings.ts';
import { treesOf, type VerifyRequest } from './request.ts';
import { chooseScope, type ChosenScope } from './suites/choose-scope.ts';
import { relatedScopeOf } from './suites/describe-scope.ts';
import { findNearest } from './suites/neighbours.ts';
import type { RecordedSuite } from './suites/record/learn-suite.ts';
import { isQuick } from './verdict/confirm.ts';
import { decideByCommand } from './verdict/decide-by-command.ts';
import { decideByTests } from './verdict/decide-by-tests.ts';
import { draftVerification, type VerificationDraft } from './verdict/decision.ts';
import { explainFailures, listed } from './verdict/explain.ts';
import { runAhead } from './verdict/head-start.ts';
import { areWorthRunningFirst, rejectEarly } from './verdict/reject-early.ts';
import { rejectWeakenedTests } from './verdict/standing-tests.ts';
import { testBaseAndPatch, type TestedPatch } from './verdict/tested-patch.ts';

/** What the audits must know of the patch as a whole, which other projects' suites may have judged too. */
interface AuditOptions {
  /** Whether any suite proved the patch. */
  isProven: boolean;
  /** Whether a change to this file may affect this suite. */
  covers: (path: string) => boolean;
  /** The claim that this suite measures, if any. */
  claim: FixClaim | undefined;
  /** Where a claim's command runs. */
  claimEnvironment: Environment;
}

interface Judgement {
  draft: VerificationDraft;
  /** The files whose tests ran with the patch. */
  testFiles: readonly string[];
  hasTest(name: string): boolean;
  /** The draft with what the audits and static checks find. Only for a patch that passed. */
  audit(options: AuditOptions): Promise<VerificationDraft>;
}

export async function judgePatch(
  recorded: RecordedSuite,
  request: VerifyRequest,
  onProgress?: (line: string) => void,
): Promise<Judgement> {
  const { environment } = recorded;
  const scope = await chooseScope(recorded, request);
  if (scope.kind === 'none') {
    const reason = `${exceededLimitOf(environment)}, and ${scope.problem}. The tests cannot judge this patch. Raise \`limits.testSeconds\`, or set a quicker \`test\` in .github/fixwright.yml.`;
    const draft: VerificationDraft = {
      verdict: 'unverified',
      reason,
      output: scope.lastRun && explainFailures(scope.lastRun, []),
    };
    return { draft, testFiles: [], hasTest: () => false, audit: () => Promise.resolve(draft) };
  }
  const { tested, draft } = await runAndDecide(environment, scope, request);
  return {
    draft,
    testFiles: tested.after.files,
    hasTest: (name) => tested.after.test(name) !== undefined,
    async audit(options) {
      const seeksProof =
        !options.isProven &&
        request.extent !== 'round' &&
        request.patch.changes.some(({ path }) => isCode(path));
      const [audited, checked] = await allFinished([
        withAudits(tested, draft, environment, {
          ...request,
          ...options,
          findRelated: createRelatedTestFinder(recorded, request),
        }),
        runStaticChecks(environment, { ...request, seeksProof }, onProgress),
      ]);
      const { changes } = request.merged?.authored ?? request.patch;
      const warnings = [...(audited.warnings ?? []), ...findScratchFiles(changes), ...checked.warnings];
      const isAboutScope = ({ kind }: Warning): boolean => kind === 'related-tests-only';
      return {
        ...audited,
        warnings: [...warnings.filter(isAboutScope), ...warnings.filter((each) => !isAboutScope(each))],
        otherProofs: [...(audited.otherProofs ?? []), ...checked.otherProofs],
      };
    },
  };
}

async function runAndDecide(
  environment: Environment,
  scope: Exclude<ChosenScope, { kind: 'none' }>,
  request: VerifyRequest,
): Promise<{ tested: TestedPatch; draft: VerificationDraft }> {
  const { suite } = scope;
  const base = await suite.run(treesOf(request).start);
  const near = await findNearest(environment.repository, request.patch, base);
  const nearest = near.filter((path) => suite.files?.includes(path) ?? true);

  const goesFirst =
    scope.kind === 'whole' && request.extent !== 'whole' && areWorthRunningFirst(nearest, suite, base);
  const headStart = goesFirst
    ? suite.startAhead((ahead) => runAhead(environment, ahead, request, nearest))
    : undefined;
  try {
    const early = goesFirst && (await rejectEarly(environment, suite, request, nearest));
    if (early) {
      const { tested, decision } = early;
      const reason = `${decision.reason} Only the nearest tests were run, without the others: ${listed(nearest)}.`;
      return {
        tested,
        draft: { ...draftVerification(tested, decision), reason, scope: { kind: 'nearest', files: nearest } },
      };
    }
    if (!isQuick(base)) await request.onSlowRun?.({ isPerTest: base.run.kind === 'per-test' });
    const tested = await testBaseAndPatch(environment, suite, request, nearest);
    const draft = await decide(tested, environment, request);
    // The hunk audit will ask for what is still running.
    if (draft.verdict === 'proven') await headStart?.ended;
    return { tested, draft: withScope(draft, tested, scope, environment) };
  } finally {
    await headStart?.cancel();
  }
}

function withScope(
  draft: VerificationDraft,
  { suite, after }: TestedPatch,
  scope: Exclude<ChosenScope, { kind: 'none' }>,
  environment: Environment,
): VerificationDraft {
  if (scope.kind === 'whole') return draft;
  const related = relatedScopeOf(suite.files ?? [], after, scope);
  const message = `${exceededLimitOf(environment)}, so only a part ran: ${describeScope(related)}. A regression elsewhere would not have been seen.`;
  return {
    ...draft,
    reason: `${draft.reason} ${message}`,
    scope: related,
    warnings: [warningOf('related-tests-only', null, message), ...(draft.warnings ?? [])],
  };
}

function exceededLimitOf({ limits }: Environment): string {
  return `The whole suite exceeds its limit of ${limits.testSeconds} s`;
}

async function decide(
  tested: TestedPatch,
  environment: Environment,
  request: VerifyRequest,
): Promise<VerificationDraft> {
  const isPerTest = tested.after.run.kind === 'per-test' && tested.after.ranToEnd;
  const decision = await (isPerTest ? decideByTests(tested) : decideByCommand(tested));
  const weakening =
    isPerTest && isPublishable(decision.verdict)
      ? await rejectWeakenedTests(environment, tested, request)
      : undefined;
  return draftVerification(tested, weakening ?? decision);
}

async function withAudits(
  tested: TestedPatch,
  draft: VerificationDraft,
  environment: Environment,
  request: VerifyRequest & AuditOptions & { findRelated: FindRelatedTests },
): Promise<VerificationDraft> {
  const { extent, patch, covers, claimEnvironment } = request;
  const audited = extent === 'round' ? draft : await withProofAudits(tested, draft, environment, request);
  const { verdict, hunks, warnings = [] } = audited;
  const gaps = await findUntested(tested, environment, patch, { verdict, hunks, covers });
  const measured = await measureClaim(tested, claimEnvironment, request);
  const own = patch.changes.filter(({ path }) => covers(path));
  const leftovers = await warnOfLeftoverPackages(environment, own);
  return {
    ...audited,
    otherProofs: measured.otherProofs,
    untested: gaps.untested,
    warnings: [...measured.warnings, ...leftovers, ...warnings, ...gaps.warnings],
  };
}

/** Adds the hunk audit and the signs of a hollow proof. A `passing` patch has no proof to audit. */
async function withProofAudits(
  tested: TestedPatch,
  draft: VerificationDraft,
  environment: Environment,
  { isProven, covers, findRelated }: AuditOptions & { findRelated: FindRelatedTests },
): Promise<VerificationDraft> {
  if (!isProven || draft.evidence !== 'per-test') return { ...draft, hunks: [] };
  const holdsProof = draft.verdict === 'proven';
  const startedMs = performance.now();
  // The suite that holds the proof tries every hunk, since the fix may lie in a project that it is not known to need.
  const auditing = auditHunks(tested, draft, environment, {
    isAudited: (path) => holdsProof || covers(path),
    findRelated,
  });
  const [hunks, auditMs, hollowSigns] = await allFinished([
    auditing,
    auditing.then(() => Math.round(performance.now() - startedMs)),
    holdsProof ? findHollowSigns(tested, draft, environment) : undefined,
  ]);
  return {
    ...draft,
    hunks,
    auditMs,
    hollowSigns,
    warnings: [...(draft.warnings ?? []), ...warnOfUnneededHunks(hunks)],
  };
}
