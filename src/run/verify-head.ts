// Keeps the description and the check true of a head that no round made. It is no round, and needs no model.
import { ConfigError, messageOf } from '../base/errors.ts';
import { SetupError } from '../environment/environment.ts';
import type { Proof } from '../events/proof.ts';
import type { Mended } from '../events/review.ts';
import { commitsOf, type Run } from '../events/run-state.ts';
import { mergeBase } from '../git/merge.ts';
import type { RunContext } from '../round/context.ts';
import { isWaitedOut } from '../round/faults.ts';
import type { RepoState } from '../round/forge.ts';
import { currentRepoState } from '../round/prepare/plan-environment.ts';
import { prepareBase } from '../round/prepare/prepare.ts';
import { verifyWhole } from '../round/verify/whole-change.ts';
import { ImageError } from '../sandbox/sandbox.ts';
import { toVerification } from '../verify/verdict/decision.ts';
import { detailsOf } from './outages.ts';
import { findMended } from './recheck-doubts.ts';

const REMOVED_BY_A_PERSON = 'Removed or skipped by a commit that someone else pushed.';

type Change = Pick<Proof, 'commit' | 'base'>;

/** Verifies the pull request's head unless the run has its proof, and shows that proof. */
export async function verifyHead(context: RunContext): Promise<void> {
  const { journal, forge } = context;
  // The description names the commit that it speaks of, so it stays true while nothing can be verified.
  const repoState = await currentRepoState(context).catch((error: unknown) => {
    if (!(error instanceof ConfigError)) throw error;
  });
  if (!repoState || 'kind' in repoState || !repoState.head) return;
  const base = await mergeBase(repoState.repository, repoState.head, repoState.base.commit);
  // A head that the base branch already holds is about to be recorded as merged.
  if (!base || base === repoState.head) return;

  const { proof } = journal.run;
  const change = { commit: repoState.head, base };
  if (proof?.commit !== change.commit || proof.base !== change.base) {
    const found = await prove(context, repoState, change).catch(async (error: unknown) => ({
      proof: await unverified(context, repoState, change, error),
    }));
    await journal.append({ type: 'head.verified', ...found });
  } else if (isFromRound(journal.run, proof)) {
    return;
  }
  await forge.showProof();
}

/** A round shows the proof that it made. Any other may not have been shown before its worker died. */
function isFromRound(run: Run, { verification }: Proof): boolean {
  return commitsOf(run).some((made) => (made.submission.whole ?? made).verification === verification);
}

async function prove(
  context: RunContext,
  repoState: RepoState,
  change: Change,
): Promise<{ proof: Proof; mended?: Mended }> {
  if (context.attempt === 'hopeless') throw new Error('The worker died each time that it tried.');
  const prepared = await prepareBase(context, repoState);
  const subject = { base: change.base, treeish: change.commit };

  let { verification } = await verifyWhole(context, prepared, subject, {});
  // Whoever can push may remove a test. It is shown as a declared removal is; the runs are not made again.
  const regressions = new Set(verification.regressions);
  const absent = verification.tests.filter(({ name, after }) => regressions.has(name) && after !== 'failed');
  if (absent.length > 0) {
    const removes = absent.map(({ name }) => ({ name, reason: REMOVED_BY_A_PERSON }));
    ({ verification } = await verifyWhole(context, prepared, subject, { removes }));
  }
  const { kind } = await context.resources.sandboxes();
  const proof = { ...change, verification, sandbox: kind, substitution: prepared.environment.substitution };
  return { proof, mended: await findMended(context, prepared, change) };
}

/** Throws the error again when waiting or another attempt may help. */
async function unverified(
  context: RunContext,
  repoState: RepoState,
  change: Change,
  error: unknown,
): Promise<Proof> {
  const isLasting =
    error instanceof SetupError || error instanceof ImageError || error instanceof ConfigError;
  const mayPass = isWaitedOut(error, context) || (context.attempt === 'early' && !isLasting);
  if (context.signal.aborted || mayPass) throw error;
  context.onProgress(`Could not verify the head: ${messageOf(error)}`);
  const findings = {
    verdict: 'unverified' as const,
    reason: isLasting
      ? 'The sandbox could not be prepared, so no test ran.'
      : "Fixwright itself failed. The App's operator has the details in the log.",
    output: error instanceof SetupError ? error.details : isLasting ? detailsOf(error, context) : '',
  };
  return {
    ...change,
    verification: toVerification(findings, await repoState.repository.treeOf(change.commit)),
  };
}
