import { openRevision } from './review-state.ts';
import type { Phase, Round } from './round-state.ts';
import type { LoggedEvent } from './run-event.ts';

/** A verification is over once the programmer has been told its result, or the round has gone on without it. */
const ENDS_VERIFYING = new Set<LoggedEvent['type']>([
  'action.finished',
  'message',
  'model.replied',
  'round.concluded',
]);

/** The phase of a round to which `event` has just been applied. The checks go from the last phase back to the first. */
export function phaseAfter(event: LoggedEvent, round: Round, hasPull: boolean): Phase {
  if (round.ended) return 'ended';
  if (round.isVerification) return round.outcome ? 'report' : 'examine';

  // The round has concluded. Only an accepted patch that is not on a pull request yet has more to do.
  if (round.pushed && hasPull) return 'report';
  if (round.outcome) return round.outcome.kind === 'accepted' ? 'publish' : 'report';

  // A backport begins with git's turn.
  if (round.backport && !round.backport.isOver) return 'backport';

  // The programmer has finished, and another role has its turn.
  if (round.workResult?.kind === 'tested') return 'bisect';
  const { selection } = round;
  if (selection && !selection.chosen && !selection.isAttempting) return 'choose';
  const awaitsSecondAttempt = round.failure && !round.retry;
  if (awaitsSecondAttempt) return 'reflect';
  const hasFinishedPatch = round.workResult?.kind === 'accepted' && !openRevision(round);
  if (round.review && hasFinishedPatch) return 'review';

  // The programmer is waiting for a verdict, or has not been able to begin.
  const isStillVerifying = round.phase === 'verify' && (event.by || !ENDS_VERIFYING.has(event.type));
  if (event.type === 'patch.submitted' || isStillVerifying) return 'verify';
  if (!round.preparation && (round.phase === 'prepare' || round.isRepairingSetup)) return 'prepare';
  return 'work';
}
