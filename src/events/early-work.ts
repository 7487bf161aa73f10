// The test designer and the critic may work before the review begins. Their results count only once it keeps them.
import { applyToReview, beginReview } from './review-state.ts';
import type { Role } from './review.ts';
import type { EarlyWork, Review, Round } from './round-state.ts';
import type { LoggedEvent } from './run-event.ts';

const RESULTS = new Set<LoggedEvent['type']>([
  'tests.designed',
  'tests.tried',
  'solver.searched',
  'patch.criticized',
  'role.ended',
]);

/** Applies an event to the round's review, or holds it back as a result of early work. */
export function applyOrHoldBack(round: Round, event: LoggedEvent): void {
  const { early } = round;
  const work = event.by && early[event.by];
  if (work) {
    if (RESULTS.has(event.type)) work.results.push(event);
  } else if (event.type === 'early.started') early[event.role] = { basis: event.basis, results: [] };
  else if (event.type === 'early.ended') {
    if (event.isKept) applyResults(round, early[event.role], event.seq);
    delete early[event.role];
  } else if (event.type === 'round.concluded') round.early = finishedDesignOf(round);
  else applyToReview(round, event);
}

/** What outlasts a round's conclusion. A later round keeps these tests if it asks for the same on the same commit. */
export function finishedDesignOf(round: Round | undefined): Round['early'] {
  const designer = round?.early.designer;
  const hasDesign = designer?.results.some(({ type }) => type === 'tests.designed');
  return round && hasDesign && hasEndedEarly(round, 'designer') ? { designer } : {};
}

export function hasEndedEarly({ early }: Round, role: Role): boolean {
  return early[role]?.results.some(({ type }) => type === 'role.ended') ?? false;
}

/** The review as it will stand if all early work is kept. `earlier` is as for `beginReview`. */
export function withEarlyWork(round: Round, earlier: Review | undefined): Review {
  const { review = beginReview(earlier), early } = round;
  const { played, critiques, mistakenTests } = review;
  const copy = {
    ...review,
    played: [...played],
    critiques: [...critiques],
    mistakenTests: [...mistakenTests],
  };
  for (const work of [early.designer, early.critic]) applyResults({ ...round, review: copy }, work, Infinity);
  return copy;
}

/** Work is kept only if nothing was asked since it began, so its results are as new as the decision to keep it. */
function applyResults(round: Round, work: EarlyWork | undefined, seq: number): void {
  for (const result of work?.results ?? []) applyToReview(round, { ...result, seq });
}
