// With `candidates`, a run's first patch is chosen among several independent attempts. This is the state of that choice.
import type { Outcome } from './outcome.ts';
import type { Trial } from './review.ts';
import type { Submission } from './submission.ts';
import type { EventOf, LoggedEvent, Plan } from './run-event.ts';

/** An attempt that has ended. */
export interface Candidate {
  /** Counts from 1 within the round. */
  number: number;
  outcome: Outcome;
  /** Its patch, if that was accepted. */
  submission?: Submission;
  plan: Plan;
  /** The programmer's conversation, which goes on if the candidate is chosen. */
  conversation: LoggedEvent[];
}

export type AcceptedCandidate = Candidate & { submission: Submission };

export interface Selection {
  /** How many candidates were asked for. */
  wanted: number;
  candidates: Candidate[];
  /** One more attempt has begun since the last candidate ended. */
  isAttempting: boolean;
  comparisons: EventOf<'candidates.tried'>[];
  judgement?: EventOf<'candidates.judged'>;
  /** The judge has had its turn. `unfinished` says why it gave no judgement. */
  judge?: { unfinished?: string };
  chosen?: AcceptedCandidate;
  /** The round ended before the choice, so `chosen` is merely the first that was accepted. */
  isUnranked?: boolean;
  /** Why fewer candidates were made than were asked for. */
  endedEarly?: string;
}

/** The part of a round that the questions below are about. */
interface Selecting {
  selection?: Selection;
}

export function acceptedCandidates({ selection }: Selecting): AcceptedCandidate[] {
  return selection?.candidates.filter((each): each is AcceptedCandidate => Boolean(each.submission)) ?? [];
}

/** The accepted candidates, without those that made the same patch as an earlier one. */
export function distinctCandidates(round: Selecting): AcceptedCandidate[] {
  const accepted = acceptedCandidates(round);
  return accepted.filter((candidate) => twinsOf(round, candidate)[0] === candidate);
}

/** The candidates that made this one's patch, itself included. */
export function twinsOf(round: Selecting, { submission }: AcceptedCandidate): AcceptedCandidate[] {
  return acceptedCandidates(round).filter((other) => other.submission.tree === submission.tree);
}

/** An accepted candidate waits for the choice, so whatever the attempt under way comes to, the round has a patch. */
export function holdsCandidate(round: Selecting): boolean {
  return !round.selection?.chosen && acceptedCandidates(round).length > 0;
}

/** How a candidate did on the tests of each other candidate, and on the designer's, which have no `author`. */
export function resultsOn(
  { comparisons }: Selection,
  { number }: Candidate,
): { author?: number; trial: Trial }[] {
  return comparisons.flatMap(({ author, results }) =>
    results.filter(({ candidate }) => candidate === number).map(({ trial }) => ({ author, trial })),
  );
}

/** A test that passes with one candidate and fails with another. */
export interface Disagreement {
  test: string;
  /** The candidate that wrote the test, or null for the test designer. */
  author: number | null;
  passesWith: number[];
  failsWith: { candidate: number; message: string }[];
}

export function disagreementsOf(round: Selecting): Disagreement[] {
  const withTwins = (number: number): number[] => {
    const candidate = acceptedCandidates(round).find((each) => each.number === number);
    return candidate ? twinsOf(round, candidate).map((twin) => twin.number) : [];
  };
  return (round.selection?.comparisons ?? []).flatMap(({ author, results }) => {
    const failing = new Set(results.flatMap(({ trial }) => trial.failed.map(({ name }) => name)));
    return [...failing].flatMap((test) => {
      const passing = results
        .filter(({ trial }) => trial.passed.includes(test) || trial.kept?.includes(test))
        .map(({ candidate }) => candidate);
      // The verifier has seen a candidate's own tests pass.
      const passesWith = [...(author ? [author] : []), ...passing].flatMap(withTwins).sort();
      const failsWith = results.flatMap(({ candidate, trial }) => {
        const message = trial.failed.find(({ name }) => name === test)?.message;
        return message === undefined
          ? []
          : withTwins(candidate).map((twin) => ({ candidate: twin, message }));
      });
      return passesWith.length > 0 ? [{ test, author: author ?? null, passesWith, failsWith }] : [];
    });
  });
}
