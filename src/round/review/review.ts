import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Outcome, Postponed } from '../../events/outcome.ts';
import { unreadRequests } from '../../events/request-order.ts';
import { isAutomatic } from '../../events/request.ts';
import { hasTests, openCounterexamples } from '../../events/review-state.ts';
import { awaitedRole, isPlaying } from '../../events/roles.ts';
import { bringsRequest, lastSubmission, type Review } from '../../events/round-state.ts';
import { currentRounds, expectedReview, type Run } from '../../events/run-state.ts';
import { isPublishable } from '../../events/verification.ts';
import type { RoundContext } from '../context.ts';
import { isLastChance, rethrowIfFatal } from '../faults.ts';
import { criticize } from './critic.ts';
import { designTests } from './designer.ts';
import { deservesReview, isSmallFollowUp, wantsDesign, wantsReading } from './extent.ts';
import { tryOnPatch } from './independent-tests.ts';
import { requestRevision } from './revision.ts';

/** Whether the patch that the programmer has just finished goes before the test designer and the critic. */
export async function isToBeReviewed(context: RoundContext): Promise<boolean> {
  const { journal, repoState } = context;
  const verdict = journal.round.submissions.at(-1)?.verification?.verdict;
  if (!repoState.config.review || !isPublishable(verdict) || !deservesReview(journal)) return false;
  return !(await isOutdated(context));
}

/** The review phase: the patch is examined, and the objections to it go back to the programmer once. */
export async function review(context: RoundContext): Promise<Outcome | Postponed | undefined> {
  const progress = context.journal.round.review;
  if (!progress || !(await isToBeReviewed(context))) return { kind: 'accepted' };
  const examination = await examinePatch(context);
  if (examination.kind === 'postponed') return examination;
  const isSentBack = examination.kind === 'examined' && (await requestRevision(context, progress));
  return isSentBack ? undefined : { kind: 'accepted' };
}

/**
 * Tries the test designer's tests on the last submission, and has the critic read it. Each piece of work is done only
 * if the log lacks it, so this serves the first patch, the revised one and a resumed round alike.
 */
export async function examinePatch(
  context: RoundContext,
): Promise<{ kind: 'examined' } | { kind: 'outdated' } | Postponed> {
  const { journal, early } = context;
  const isSmall = await isSmallFollowUp(context);
  await early?.settle({ designer: wantsDesign(journal, isSmall), critic: wantsReading(journal) });
  if (isPlaying(journal.round, 'designer') || wantsDesign(journal, isSmall)) {
    const postponed = await designTests(context);
    if (postponed) return postponed;
  }
  await tryDesignersTests(context);
  if (await isOutdated(context)) return { kind: 'outdated' };
  const postponed = wantsReading(journal) ? await criticize(context, isSmall) : undefined;
  return postponed ?? { kind: 'examined' };
}

/** A maintainer has spoken, so this patch will not be published. The review goes on with the next one. */
async function isOutdated({ journal, inbox }: RoundContext): Promise<boolean> {
  await inbox.sync();
  return !awaitedRole(journal.round) && unreadRequests(journal.run, journal.round).length > 0;
}

/**
 * Runs the designer's tests on the last submission, if they are due. False if they could not be run, which the pull
 * request then says.
 */
export async function tryDesignersTests(context: RoundContext): Promise<boolean> {
  const { journal, onProgress } = context;
  const { run, round } = journal;
  const submission = lastSubmission(round);
  const review = round.review || round.early.critic ? expectedReview(run, round) : undefined;
  const design = review && testsToTry(run, review);
  if (!design || !hasTests(design)) return true;
  if (review.trial?.tree === submission.tree || isPlaying(round, 'critic') || isLastChance(context))
    return true;
  try {
    await journal.append({ type: 'tests.tried', trial: await tryOnPatch(context, design, submission) });
    return true;
  } catch (error) {
    rethrowIfFatal(error, context);
    onProgress(`The designer's tests could not be run: ${oneLine(messageOf(error), 300)}`);
    return false;
  }
}

/**
 * Tests that were written before a maintainer spoke may ask for the opposite of what is now wanted, so they can raise
 * no new doubt. Those that failed are still run, since passing is what closes them.
 */
function testsToTry(run: Run, review: Review): Review['design'] {
  const { design } = review;
  if (!design) return undefined;
  const hasSpokenSince = currentRounds(run).some(
    (round) =>
      !round.requests.every(isAutomatic) &&
      round.events.some((event) => event.seq > design.seq && bringsRequest(round, event)),
  );
  if (!hasSpokenSince) return design;
  const open = openCounterexamples(review).map(({ name }) => name);
  const failing = design.failing.filter((name) => open.includes(name));
  const guards = design.guards?.filter((name) => open.includes(name)) ?? [];
  // The other failures are in files that did not load on the base.
  return {
    ...design,
    failing,
    guards,
    unloaded: open.length > failing.length + guards.length ? design.unloaded : [],
  };
}
