// How much review a patch gets. A pull request's first patch gets all of it, and a follow-up what its size calls for.
import type { Journal } from '../../events/journal.ts';
import { openCounterexamples, openFindings } from '../../events/review-state.ts';
import { isAboutBehaviour } from '../../events/review.ts';
import { awaitedRole } from '../../events/roles.ts';
import { lastSubmission, startOf, type Round } from '../../events/round-state.ts';
import type { Submission } from '../../events/submission.ts';
import { isFollowUpPatch, lastReviewed } from '../../events/run-state.ts';
import { canBeShownByTest, isDocumentation, isNamedLikeTests } from '../../git/path-kinds.ts';
import type { Patch } from '../../git/repository.ts';
import type { RoundContext } from '../context.ts';
import { submittedPatch } from '../submitted-patch.ts';
import { authoredIn } from '../verify/resolution.ts';
import { hasMaintainersWord } from '../verify/whole-change.ts';

/** A follow-up that changes this many lines of the product is reviewed like a first patch. */
const LARGE_FOLLOW_UP_LINES = 30;
/** The first reading, and one of the revised patch. */
const MOST_READINGS = 2;

/** Whether the round's last patch is reviewed at all. A follow-up is, unless it cannot change behaviour. */
export function deservesReview({ run, round }: Journal): boolean {
  if (!isFollowUpPatch(run)) return true;
  // A finding may ask for documents or tests, and only another reading can close it.
  const earlier = lastReviewed(run)?.round.review;
  if (earlier && openFindings(earlier).some(isAboutBehaviour)) return true;
  const changed = lastSubmission(round).files.filter((path) => !isDocumentation(path));
  // A change to tests alone is harmless when a maintainer asked for it. A repair of CI could be hiding the failure.
  return hasMaintainersWord(run) ? !changed.every(isNamedLikeTests) : changed.length > 0;
}

export async function isSmallFollowUp(context: RoundContext, patch?: Patch): Promise<boolean> {
  const { run, round } = context.journal;
  if (!isFollowUpPatch(run)) return false;
  const { tree } = patch ?? (await submittedPatch(context));
  const { changes } = await authoredIn(context.repoState.repository, startOf(round), tree);
  const lines = changes
    .filter(({ path }) => isProductCode(path))
    .reduce((sum, { lines }) => sum + (lines ? lines.added + lines.removed : 0), 0);
  return lines < LARGE_FOLLOW_UP_LINES;
}

export function isProductCode(path: string): boolean {
  return canBeShownByTest(path) && !isNamedLikeTests(path);
}

/** A test could show the change, and the runner would say which test failed. */
export function suitsIndependentTests({ files, verification }: Submission): boolean {
  return verification?.evidence === 'per-test' && files.some(canBeShownByTest);
}

export function hasDesigned({ review }: Round): boolean {
  return review?.played.some(({ role }) => role === 'designer') ?? false;
}

/** Whether a patch of this round would get new independent tests, if it suits them and is no small follow-up. */
export function lacksDesign({ run, round }: Journal): boolean {
  const review = round.review ?? lastReviewed(run)?.round.review;
  if (hasDesigned(round)) return false;
  if (!isFollowUpPatch(run)) return true;
  // New tests would take the place of earlier ones, which have to be run until they pass.
  const isSettled = !review || openCounterexamples(review).length === 0;
  return isSettled && hasMaintainersWord(run) && !round.start?.merge;
}

/** Whether the test designer has yet to write tests for the round's last patch. */
export function wantsDesign(journal: Journal, isSmall: boolean): boolean {
  const awaited = awaitedRole(journal.round);
  if (awaited) return awaited === 'designer';
  return !isSmall && suitsIndependentTests(lastSubmission(journal.round)) && lacksDesign(journal);
}

/** Whether the critic has yet to read the round's last patch. */
export function wantsReading({ round }: Journal): boolean {
  if (awaitedRole(round) === 'critic') return true;
  const { played = [], critiques = [] } = round.review ?? {};
  const readings = played.filter(({ role }) => role === 'critic').length;
  const isRead = critiques.at(-1)?.tree === lastSubmission(round).tree;
  return readings === critiques.length && readings < MOST_READINGS && !isRead;
}
