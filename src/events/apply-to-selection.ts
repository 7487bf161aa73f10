// How the events of a choice among candidates change the round.
import type { Round } from './round-state.ts';
import type { EventOf, LoggedEvent } from './run-event.ts';
import { acceptedCandidates, resultsOn } from './selection.ts';

/** The part of a run that a choice changes. */
interface Conversing {
  conversation: LoggedEvent[];
}

export function applyToSelection(run: Conversing, round: Round, event: LoggedEvent): void {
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

function addCandidate(run: Conversing, round: Round, event: EventOf<'candidate.ended'>): void {
  const { candidate: number, wanted, outcome } = event;
  const submission = outcome.kind === 'accepted' ? round.submissions.at(-1) : undefined;
  const candidate = { number, outcome, submission, plan: round.plan, conversation: [...run.conversation] };
  const candidates = [...(round.selection?.candidates ?? []), candidate];
  round.selection = { wanted, candidates, isAttempting: false, comparisons: [] };
  round.workResult = undefined;
}

/** The round goes on as if this candidate had been its only attempt. */
function takeUp(run: Conversing, round: Round, number: number | undefined): void {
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
