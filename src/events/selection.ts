// With `candidates`, a run's first patch is chosen among several independent attempts. This is the state of that choice.
import type { Outcome } from './outcome.ts';
import type { Trial } from './review.ts';
import type { Round, Submission } from './round-state.ts';
import type { EventOf, LoggedEvent, Plan } from './run-event.ts';
import type { Run } from './run-state.ts';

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

export function applyToSelection(run: Run, round: Round, event: LoggedEvent): void {
  if (event.type === 'candidate.ended') return addCandidate(run, round, event);
  const { selection } = round;
  if (!selection || selection.chosen) return;

  switch (event.type) {
    case 'attempt.restarted':
      selection.isAttempting = true;
      break;
    case 'candidates.tried':
      selection.comparisons.push(event);
      break;
    case 'candidates.judged':
      selection.judgement = event;
      break;
    case 'role.ended':
      if (event.role === 'judge') selection.judge = { unfinished: event.unfinished };
      break;
    case 'candidate.chosen':
      selection.endedEarly = event.endedEarly;
      takeUp(run, round, event.candidate);
      round.workResult = { kind: 'accepted' };
      break;
    case 'round.concluded':
      // A round that is stopped or fails before the choice still has an accepted patch, for `/agent publish`.
      takeUp(run, round, acceptedCandidates(round)[0]?.number);
      selection.isUnranked = acceptedCandidates(round).length > 0;
      break;
    default:
  }
}

function addCandidate(run: Run, round: Round, event: EventOf<'candidate.ended'>): void {
  const { candidate: number, wanted, outcome } = event;
  const submission = outcome.kind === 'accepted' ? round.submissions.at(-1) : undefined;
  const candidate = { number, outcome, submission, plan: round.plan, conversation: [...run.conversation] };
  const candidates = [...(round.selection?.candidates ?? []), candidate];
  round.selection = { wanted, candidates, isAttempting: false, comparisons: [] };
  round.workResult = undefined;
}

/** The round goes on as if this candidate had been its only attempt. */
function takeUp(run: Run, round: Round, number: number | undefined): void {
  const { selection, review } = round;
  const chosen = acceptedCandidates(round).find((candidate) => candidate.number === number);
  if (!selection || !chosen) return;
  selection.chosen = chosen;
  run.conversation = [...chosen.conversation];
  round.submissions = [chosen.submission];
  round.carried = chosen.submission.patch;
  round.checkpoints = [];
  round.plan = chosen.plan;
  if (review) review.trial = resultsOn(selection, chosen).find(({ author }) => !author)?.trial;
}

export function acceptedCandidates({ selection }: Round): AcceptedCandidate[] {
  return selection?.candidates.filter((each): each is AcceptedCandidate => Boolean(each.submission)) ?? [];
}

/** The accepted candidates, without those that made the same patch as an earlier one. */
export function distinctCandidates(round: Round): AcceptedCandidate[] {
  const accepted = acceptedCandidates(round);
  return accepted.filter((candidate) => twinsOf(round, candidate)[0] === candidate);
}

/** The candidates that made this one's patch, itself included. */
export function twinsOf(round: Round, { submission }: AcceptedCandidate): AcceptedCandidate[] {
  return acceptedCandidates(round).filter((other) => other.submission.tree === submission.tree);
}

/** An accepted candidate waits for the choice, so whatever the attempt under way comes to, the round has a patch. */
export function holdsCandidate(round: Round): boolean {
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

export function disagreementsOf(round: Round): Disagreement[] {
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
