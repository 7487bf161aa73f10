import type { ActionResult } from '../../agent/action.ts';
import type { SubmitArguments } from '../../agent/actions/conclude.ts';
import { unansweredCalls } from '../../agent/conversation.ts';
import { ledgerOf, retiredBy } from '../../events/ledger.ts';
import { startOf } from '../../events/round-state.ts';
import type { EventOf } from '../../events/run-event.ts';
import { isFollowUpPatch } from '../../events/run-state.ts';
import { isPublishable } from '../../events/verification.ts';
import { diffBaseOf, mergeBase } from '../../git/merge.ts';
import type { Patch } from '../../git/repository.ts';
import type { VerifyRequest } from '../../verify/request.ts';
import type { RoundContext } from '../context.ts';
import { preparedBase } from '../prepare/prepare.ts';
import { answerVerdict } from './answer-verdict.ts';
import { proveStart } from './prove-head.ts';
import { authoredIn } from './resolution.ts';
import { allowancesOf, claimOf, hasMaintainersWord, standingTests, verifyWhole } from './whole-change.ts';

/** What the verifier found for one submission. */
export type Verified = Pick<EventOf<'patch.verified'>, 'verification' | 'whole'>;

/** Has the verifier test a patch whose submission is in the log. The review's roles may begin meanwhile. */
export async function verifyPatch(
  context: RoundContext,
  submitted: SubmitArguments,
  patch: Patch,
): Promise<ActionResult> {
  // Only the programmer's own `submit` leads to a review. Git's backport and work that is being moved do not.
  const isReviewNext = unansweredCalls(context.journal.conversation)[0]?.name === 'submit';
  const early = isReviewNext ? context.early : undefined;
  let result: ActionResult | undefined;
  try {
    early?.noteSubmission(patch);
    const verified = await runVerifier(context, submitted, patch, (suite) =>
      early?.noteSlowRun(patch, suite),
    );
    await context.journal.append({ type: 'patch.verified', ...verified });
    // Finding the cause of a rejection takes test runs, and the critic must not read on through them.
    if (!isPublishable(verified.verification.verdict)) await early?.noteReturn();
    return (result = await answerVerdict(context, verified.verification, patch));
  } finally {
    if (result?.outcome?.kind !== 'accepted') await early?.noteReturn();
  }
}

async function runVerifier(
  context: RoundContext,
  submitted: SubmitArguments,
  patch: Patch,
  onSlowRun: VerifyRequest['onSlowRun'],
): Promise<Verified> {
  const { journal, repoState, signal } = context;
  const { repository } = repoState;
  const prepared = await preparedBase(context);
  const { round, run } = journal;
  const start = startOf(round);
  const commit = diffBaseOf(start);
  const { tree } = patch;
  const base = round.preparation?.base.commit ?? commit;
  const forkPoint = base === start.commit ? undefined : await mergeBase(repository, start.commit, base);
  const history = start.merge
    ? { merged: { head: start.commit, forkPoint, authored: await authoredIn(repository, start, tree) } }
    : { baseCommit: forkPoint };
  const wholeBase = isFollowUpPatch(run) && !start.merge ? (forkPoint ?? start.commit) : undefined;
  if (run.adopted && forkPoint)
    await proveStart(context, prepared, { commit: start.commit, base: forkPoint });
  const ledger = ledgerOf(run);
  const released = retiredBy(ledger, submitted.answers ?? []);
  const standing = await standingTests(repository, run, { head: start.commit, base: forkPoint, released });
  const verification = await prepared.verifier.verify({
    commit,
    patch,
    ...allowancesOf(run, submitted),
    guarded: [...ledger.filter(({ state }) => state === 'done'), ...standing].flatMap(({ tests }) => tests),
    standing,
    released,
    mayRename: Boolean(start.merge) || hasMaintainersWord(run),
    claim: wholeBase ? undefined : claimOf(run, submitted),
    extent: wholeBase ? 'round' : undefined,
    onSlowRun,
    signal,
    ...history,
  });
  const whole =
    wholeBase && verification.verdict !== 'rejected'
      ? await verifyWhole(context, prepared, { base: wholeBase, treeish: tree }, submitted)
      : undefined;
  return { verification, whole };
}

export async function recordVerdict(
  context: RoundContext,
  verified: Verified,
  patch: Patch,
): Promise<ActionResult> {
  await context.journal.append({ type: 'patch.verified', ...verified });
  return answerVerdict(context, verified.verification, patch);
}
