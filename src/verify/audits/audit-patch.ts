// Runs all audits of a patch that passed. None of them changes its verdict.
import { allFinished } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import type { FixClaim, Warning } from '../../events/verification.ts';
import { isCode } from '../../git/path-kinds.ts';
import type { VerifyRequest } from '../request.ts';
import type { CompiledTrees } from '../suites/compiled/compiled-trees.ts';
import type { VerificationDraft } from '../verdict/decision.ts';
import type { TestedPatch } from '../verdict/tested-patch.ts';
import { measureClaim } from './claims.ts';
import { findHollowSigns } from './hollow/hollow-signs.ts';
import { auditHunks, warnOfUnneededHunks } from './hunk-audit.ts';
import { warnOfLeftoverPackages } from './leftover-packages.ts';
import type { FindRelatedTests } from './related-tests.ts';
import { runStaticChecks } from './static-checks.ts';
import { findUntested } from './untested.ts';
import { findScratchFiles } from './warnings.ts';

/** What the audits must know of the patch as a whole, which other projects' suites may have judged too. */
export interface AuditOptions {
  /** Whether any suite proved the patch. */
  isProven: boolean;
  /** Whether a change to this file may affect this suite. */
  covers: (path: string) => boolean;
  /** The claim that this suite measures, if any. */
  claim: FixClaim | undefined;
  /** Where a claim's command runs. */
  claimEnvironment: Environment;
}

type AuditRequest = VerifyRequest &
  AuditOptions & {
    findRelated: FindRelatedTests;
    compiled: CompiledTrees | undefined;
    /** Settles when the hunk audit's runs that were started ahead have ended. The static checks do not wait for it. */
    hunksAhead: Promise<unknown> | undefined;
    onProgress?: (line: string) => void;
  };

/** The draft with what the audits and static checks find. */
export async function auditPatch(
  tested: TestedPatch,
  draft: VerificationDraft,
  environment: Environment,
  request: AuditRequest,
): Promise<VerificationDraft> {
  const { isProven, extent, patch, onProgress } = request;
  const seeksProof = !isProven && extent !== 'round' && patch.changes.some(({ path }) => isCode(path));
  const [audited, checked] = await allFinished([
    withAudits(tested, draft, environment, request),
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
}

async function withAudits(
  tested: TestedPatch,
  draft: VerificationDraft,
  environment: Environment,
  request: AuditRequest,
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
  { isProven, covers, findRelated, hunksAhead }: AuditRequest,
): Promise<VerificationDraft> {
  if (!isProven || draft.evidence !== 'per-test') return { ...draft, hunks: [] };
  const holdsProof = draft.verdict === 'proven';
  const startedMs = performance.now();
  await hunksAhead;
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
