// A decision, and how it becomes the `Verification` that is logged and shown.
import type { SetupError } from '../../environment/environment.ts';
import type { Verification } from '../../events/verification.ts';
import type { PathRefusal } from '../../git/repository.ts';
import { auditTestChanges, warningOf } from '../audits/warnings.ts';
import type { Outcomes } from '../suites/outcomes.ts';
import { totalsOf } from '../suites/suite-run.ts';
import type { Suite } from '../suites/suite.ts';
import { clipInline, failureOf, listed } from './explain.ts';
import type { TestedPatch } from './tested-patch.ts';

/** A verdict with whichever details apply to it. */
export type Decision = Pick<Verification, 'verdict' | 'reason'> &
  Partial<
    Pick<
      Verification,
      | 'failToPass'
      | 'otherProofs'
      | 'regressions'
      | 'failingNew'
      | 'flaky'
      | 'removed'
      | 'warnings'
      | 'output'
    >
  > & {
    /** The run with only the test changes, if one was needed. */
    before?: Outcomes;
    /** The suite, whole or narrowed, in which the proof was found. */
    provenIn?: Suite;
  };

export type VerificationDraft = Decision &
  Partial<
    Pick<
      Verification,
      | 'command'
      | 'evidence'
      | 'tests'
      | 'totals'
      | 'scope'
      | 'untested'
      | 'untouchedProjects'
      | 'hunks'
      | 'auditMs'
      | 'hollowSigns'
    >
  >;

const MAX_REFUSALS_BYTES = 8000;

/** The verdict on a patch that makes a forbidden change, for which nothing needs to run. */
export function refusedVerification(tree: string, refusals: readonly PathRefusal[]): Verification {
  return toVerification(refuse(refusals), tree);
}

/** The verdict on any patch where setup fails without it. */
export function unpreparedVerification(tree: string, error: SetupError): Verification {
  const output = clipInline(error.details, MAX_REFUSALS_BYTES);
  return toVerification({ verdict: 'unverified', reason: error.message, output }, tree);
}

export function refuse(refusals: readonly PathRefusal[]): VerificationDraft {
  return {
    verdict: 'rejected',
    reason: `The patch makes a forbidden change to ${listed(refusals.map(({ path }) => path))}. ${refusals[0]?.reason}`,
    warnings: refusals.map(({ path, reason }) => warningOf('forbidden', path, reason)),
    output: clipInline(
      refusals.map(({ path, reason }) => `${path}: ${reason}`).join('\n'),
      MAX_REFUSALS_BYTES,
    ),
  };
}

export function toVerification(draft: VerificationDraft, tree: string): Verification {
  return {
    verdict: draft.verdict,
    reason: draft.reason,
    evidence: draft.evidence ?? 'none',
    command: draft.command ?? null,
    tree,
    failToPass: draft.failToPass ?? [],
    regressions: draft.regressions ?? [],
    failingNew: draft.failingNew ?? [],
    flaky: draft.flaky ?? [],
    untested: draft.untested ?? [],
    ...(draft.untouchedProjects && { untouchedProjects: draft.untouchedProjects }),
    removed: draft.removed ?? [],
    ...(draft.scope && { scope: draft.scope }),
    hunks: draft.hunks ?? [],
    ...(draft.otherProofs?.length && { otherProofs: draft.otherProofs }),
    tests: draft.tests ?? [],
    totals: draft.totals ?? { passed: 0, failed: 0, skipped: 0 },
    warnings: draft.warnings ?? [],
    ...(draft.hollowSigns && { hollowSigns: draft.hollowSigns }),
    output: draft.output ?? '',
    durationMs: 0,
    auditMs: draft.auditMs ?? 0,
  };
}

export function draftVerification(tested: TestedPatch, decision: Decision): VerificationDraft {
  const { split, after } = tested;
  const warnings = [...auditTestChanges(split.testChanges), ...(decision.warnings ?? [])];
  if (decision.flaky?.length) {
    const message = `Not counted, as results varied between runs of the same code: ${listed(decision.flaky)}.`;
    warnings.push(warningOf('flaky', null, message));
  }
  return {
    ...decision,
    warnings,
    evidence: after.run.kind === 'unprepared' ? 'none' : after.run.kind,
    tests: tabulate(tested, decision),
    totals: totalsOf(after.run),
  };
}

/** The tests' statuses before and after. `before` is from the run with only the test changes, else the base's. */
function tabulate({ base, after, split, patched }: TestedPatch, decision: Decision): Verification['tests'] {
  const { failToPass = [], regressions = [], failingNew = [], flaky = [] } = decision;
  const before = decision.before ?? (split.testsOnlyTree === patched.tree ? after : base);
  const proofs = new Set(failToPass);
  const added = base.run.kind === 'per-test' ? after.tests.filter((test) => !base.test(test.name)) : [];
  const names = new Set([
    ...failToPass,
    ...regressions,
    ...failingNew,
    ...flaky,
    ...added.map((test) => test.name),
  ]);
  return [...names].map((name) => {
    if (proofs.has(name)) {
      const failure = failureOf(before, name);
      return { name, before: 'failed', after: after.statusOf(name), ...(failure && { failure }) };
    }
    const earlier = before.test(name) || before.faultOver(name) ? before : base;
    const failureAfter =
      after.statusOf(name) === 'failed' || after.faultOver(name) ? failureOf(after, name) : '';
    return {
      name,
      before: earlier.statusOf(name),
      after: after.statusOf(name),
      ...(failureAfter && { failureAfter }),
    };
  });
}
