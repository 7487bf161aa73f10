import { count, oneLine } from '../base/text.ts';
import { hasTests, openCounterexamples, openFindings } from '../events/review-state.ts';
import { isAboutBehaviour, type Design, type Mended, type Trial } from '../events/review.ts';
import type { Review, Round } from '../events/round-state.ts';
import { commitsOf, lastReviewed, mendedSinceReview, type Run } from '../events/run-state.ts';
import { code, plain } from './markdown.ts';
import { ROLE_NAMES } from './phrases.ts';

/** Markdown for a pull request, or bare text for a terminal. */
interface Style {
  code: (text: string, characters: number) => string;
  plain: (text: string, characters: number) => string;
}
export const MARKDOWN: Style = { code, plain };
export const BARE: Style = { code: oneLine, plain: oneLine };

/** A line for each review of the pull request. One of an earlier commit than the head names that commit. */
export function reviewSummaries(run: Run, head: string): string[] {
  const latest = lastReviewed(run)?.round.review;
  const mended = mendedSinceReview(run);
  const areFindingsClosed = latest && openFindings(latest, mended).length === 0;
  const summaries = commitsOf(run).map(({ round, commit }) => {
    const isSuperseded = round.review !== latest || Boolean(mended?.examples.length);
    const since = areFindingsClosed ? 'closed' : isSuperseded ? 'rechecked' : undefined;
    return reviewSummary(round, commit === head ? undefined : commit, since);
  });
  return mended ? [...summaries, describeMended(mended)] : summaries;
}

function describeMended({ reviewed, tests, examples }: Mended): string {
  const parts = [
    tests.length > 0 && count(tests.length, 'independent test'),
    examples.length > 0 && `${count(examples.length, 'example')} of the critic's`,
  ];
  const pass = tests.length + examples.length === 1 ? 'passes' : 'pass';
  return `With the commits that others pushed, ${parts.filter(Boolean).join(' and ')} that failed at ${reviewed} now ${pass}.`;
}

/** What later commits have made of a review's findings: none is open, or some may be. */
type Since = 'closed' | 'rechecked';

/** One line on what the independent roles made of the round's last patch. Empty if there was no review. */
export function reviewSummary(round: Round, commit?: string, since?: Since): string {
  const { review, submissions } = round;
  const tree = submissions.at(-1)?.tree;
  if (!review || !tree) return '';
  const troubles = reviewTroubles(round);
  const { design, trial, revision } = review;

  const results = [
    design && hasOwnDesign(review) && !hasTests(design) && noTestsResult(design),
    ...(trial?.tree === tree ? testsResults(trial, review) : []),
    criticResult(review, tree, since),
  ].filter(Boolean);
  const subject = `Independent review${commit ? ` of ${commit}` : ''}`;
  const unfinished = troubles.length > 0 && `did not finish: ${troubles.join('; ')}.`;
  if (results.length === 0) return unfinished ? `${subject} ${unfinished}` : '';
  const sentences = [
    `${subject}: ${results.join('; ')}.`,
    unfinished && `It ${unfinished}`,
    // A search that finds nothing proves nothing, so the solver is mentioned only if it could not be had.
    review.lacksSolver && 'The solver could not be installed, so the critic did without it.',
    revision?.dropped && `A revision ${revision.dropped}, so this is the earlier patch.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** The parts of the review that were not carried out on the round's last patch. */
export function reviewTroubles({ review, submissions }: Round): string[] {
  if (!review) return [];
  const { design, trial, played, critiques } = review;
  const troubles = played.flatMap(({ role, unfinished }) =>
    unfinished ? [`the ${ROLE_NAMES[role]} ${unfinished}`] : [],
  );
  const isUntried =
    design && hasOwnDesign(review) && hasTests(design) && trial?.tree !== submissions.at(-1)?.tree;
  if (isUntried) troubles.push("the designer's tests were not run on this patch");
  // A round that is stopped logs no end of a role, and `/agent publish` does not take the review up again.
  const isUnread = critiques.length === 0 && !played.some(({ role }) => role === 'critic');
  if (isUnread) troubles.push('the critic never reviewed the patch');
  return troubles;
}

/** The tests were written in this round, and not taken over from an earlier commit's review. */
function hasOwnDesign({ played }: Review): boolean {
  return played.some(({ role, unfinished }) => role === 'designer' && !unfinished);
}

function noTestsResult({ nothingToTest }: Design): string {
  return nothingToTest
    ? 'the test designer found nothing that a test could show'
    : 'the test designer kept no test';
}

function testsResults({ passed, kept = [] }: Trial, review: Review): string[] {
  const open = openCounterexamples(review);
  const broken = open.filter(({ isGuard }) => isGuard).length;
  const total = passed.length + open.length - broken;
  const guards = kept.length + broken;
  if (total + guards === 0) return ['no test written without seeing the patch could be used'];
  // Once the programmer has seen a test, passing it is weaker evidence.
  const shown = review.revision?.counterexamples.filter(({ name }) => passed.includes(name)).length ?? 0;
  const how = shown > 0 ? ` (${shown} after a revision)` : '';
  const pass = (tests: readonly string[]): string => (tests.length === 1 ? 'passes' : 'pass');
  return [
    total > 0 &&
      `${passed.length} of ${count(total, 'test')} written without seeing the patch ${pass(passed)}${how}`,
    guards > 0 &&
      `${kept.length} of ${count(guards, 'test')} of behaviour that should stay still ${pass(kept)}`,
  ].filter((result) => result !== false);
}

function criticResult(review: Review, tree: string, since: Since | undefined): string {
  const last = review.critiques.at(-1);
  if (!last) return '';
  const open = openFindings(review).length;
  if (open > 0 && since) return `a critic had ${count(open, 'finding')}, since ${since}`;
  const found = open > 0 ? `has ${count(open, 'open finding')}` : 'has no objection';
  return `a critic ${found}${last.tree === tree ? '' : ', from before the last edits'}`;
}

/** What the review leaves for the maintainer that is no doubt, a line each. */
export function reviewRemarks({ review }: Round, style = MARKDOWN, mended?: Mended): string[] {
  if (!review) return [];
  const findings = openFindings(review, mended)
    .filter((finding) => !isAboutBehaviour(finding))
    .map(({ path, text, rebuttal }) => {
      const answer = rebuttal ? ` Fixwright disagrees: ${style.plain(rebuttal, 400)}` : '';
      return `Critic${path ? `, on ${style.code(path, 100)}` : ''}: ${style.plain(text, 400)}${answer}`;
    });
  const mistaken = review.mistakenTests
    .filter(({ name }) => review.trial?.failed.some((failure) => failure.name === name))
    .map(
      ({ name, reason }) =>
        `The independent test ${style.code(name, 160)} fails, but a critic finds the test mistaken: ${style.plain(reason, 400)}`,
    );
  const { remark } = review.revision ?? {};
  return [
    ...findings,
    ...mistaken,
    ...(remark ? [`Fixwright, on this review: ${style.plain(remark, 800)}`] : []),
  ];
}
