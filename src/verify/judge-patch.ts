// Judges a patch by one suite: first the verdict, and then the audits of a patch that passed.
import type { Environment } from '../environment/environment.ts';
import { isPublishable } from '../events/verification.ts';
import { describeScope } from '../render/scope.ts';
import { auditPatch, type AuditOptions } from './audits/audit-patch.ts';
import { createRelatedTestFinder } from './audits/related-tests.ts';
import { warningOf } from './audits/warnings.ts';
import { treesOf, type VerifyRequest } from './request.ts';
import { chooseScope, type ChosenScope } from './suites/choose-scope.ts';
import { relatedScopeOf } from './suites/describe-scope.ts';
import { findNearest } from './suites/neighbours.ts';
import type { RecordedSuite } from './suites/record/recorded-suite.ts';
import type { HeadStart } from './suites/suite.ts';
import { isQuick } from './verdict/confirm.ts';
import { decideByCommand } from './verdict/decide-by-command.ts';
import { decideByTests } from './verdict/decide-by-tests.ts';
import { draftVerification, type VerificationDraft } from './verdict/decision.ts';
import { explainFailures, listed } from './verdict/explain.ts';
import { runAhead } from './verdict/head-start.ts';
import { areWorthRunningFirst, rejectDependentTests, rejectEarly } from './verdict/reject-early.ts';
import type { RejectAlone } from './verdict/seek-proof.ts';
import { rejectWeakenedTests } from './verdict/standing-tests.ts';
import { testBaseAndPatch, type TestedPatch } from './verdict/tested-patch.ts';

export interface PatchJudgement {
  draft: VerificationDraft;
  /** The files whose tests ran with the patch. */
  testFiles: readonly string[];
  hasTest(name: string): boolean;
  /** The draft with what the audits and static checks find. Only for a patch that passed. */
  audit(options: AuditOptions): Promise<VerificationDraft>;
  /** Ends the runs that were started ahead for the audit. It must be called. */
  close(): Promise<void>;
}

export async function judgePatch(
  recorded: RecordedSuite,
  request: VerifyRequest,
  onProgress?: (line: string) => void,
): Promise<PatchJudgement> {
  const { environment } = recorded;
  const scope = await chooseScope(recorded, request);
  if (scope.kind === 'none') {
    const reason = `${exceededLimitOf(environment)}, and ${scope.problem}. The tests cannot judge this patch. Raise \`limits.testSeconds\`, or set a quicker \`test\` in .github/fixwright.yml.`;
    const draft: VerificationDraft = {
      verdict: 'unverified',
      reason,
      output: scope.lastRun && explainFailures(scope.lastRun, []),
    };
    const audit = (): Promise<VerificationDraft> => Promise.resolve(draft);
    return { draft, testFiles: [], hasTest: () => false, audit, close: () => Promise.resolve() };
  }
  const { tested, draft, headStart } = await runAndDecide(environment, scope, request);
  return {
    draft,
    testFiles: tested.after.files,
    hasTest: (name) => tested.after.test(name) !== undefined,
    audit: (options) =>
      auditPatch(tested, draft, environment, {
        ...request,
        ...options,
        findRelated: createRelatedTestFinder(recorded, request),
        compiled: recorded.compiled,
        hunksAhead: headStart?.ended,
        onProgress,
      }),
    close: async () => headStart?.cancel(),
  };
}

async function runAndDecide(
  environment: Environment,
  scope: Exclude<ChosenScope, { kind: 'none' }>,
  request: VerifyRequest,
): Promise<{ tested: TestedPatch; draft: VerificationDraft; headStart?: HeadStart }> {
  const { suite } = scope;
  const base = await suite.run(treesOf(request).start);
  const near = await findNearest(environment.repository, request.patch, base);
  const nearest = near.filter((path) => suite.files?.includes(path) ?? true);

  const goesFirst =
    scope.kind === 'whole' && request.extent !== 'whole' && areWorthRunningFirst(nearest, suite, base);
  const headStart = goesFirst
    ? suite.startAhead((ahead) => runAhead(environment, ahead, request, nearest))
    : undefined;
  let isProven = false;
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
    const draft = await decide(tested, environment, request, () =>
      rejectDependentTests(environment, suite, request, nearest),
    );
    isProven = draft.verdict === 'proven';
    return { tested, draft: withScope(draft, tested, scope, environment), headStart };
  } finally {
    // The hunk audit of a proven patch will ask for what is still running.
    if (!isProven) await headStart?.cancel();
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
  rejectAlone: RejectAlone,
): Promise<VerificationDraft> {
  const isPerTest = tested.after.run.kind === 'per-test' && tested.after.ranToEnd;
  const decision = await (isPerTest ? decideByTests(tested, rejectAlone) : decideByCommand(tested));
  const weakening =
    isPerTest && isPublishable(decision.verdict)
      ? await rejectWeakenedTests(environment, tested, request)
      : undefined;
  return draftVerification(tested, weakening ?? decision);
}
