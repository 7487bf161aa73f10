// Which attempts count as candidates, and when one more is made.
import { spentShare } from '../../agent/budget.ts';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { stopped, type Outcome, type Postponed, type Stop } from '../../events/outcome.ts';
import { unreadRequests } from '../../events/request-order.ts';
import type { Round } from '../../events/round-state.ts';
import { holdsCandidate, type Selection } from '../../events/selection.ts';
import { modelOf, type RoundContext } from '../context.ts';
import { isLastChance, rethrowIfFatal } from '../faults.ts';
import { hasBudget } from '../run-role.ts';
import { runProgrammer } from '../work/programmer.ts';
import { hasTried, isFailedAttempt } from '../work/second-attempt.ts';

/** Once a candidate is accepted, further ones stop at this share of the budget. The choice and the review need the rest. */
const CANDIDATES_SHARE = { reviewed: 0.7, unreviewed: 0.9 };

/**
 * Whether the attempt that has just ended goes into the selection. If not, the round goes on as with a single attempt:
 * while no candidate is accepted, a question is asked, an unverified patch is held, and the last failure is reflected on.
 */
export async function isCandidate(context: RoundContext, outcome: Outcome): Promise<boolean> {
  const { run, round } = context.journal;
  const wanted = context.repoState.config.candidates;
  if (holdsCandidate(round)) return true;
  if (!makesCandidates(context)) return false;
  if (outcome.kind !== 'accepted') {
    const isLast = nextNumber(round) >= wanted;
    return !isLast && isFailedAttempt(outcome) && hasTried(round, outcome) && hasBudget(context);
  }
  // All candidates have to serve the same requests, so the first one hears a new comment before the next one starts.
  await context.inbox.sync();
  return unreadRequests(run, round).length === 0;
}

/** Whether an accepted patch would have rivals. */
export function makesCandidates({ journal: { run, round }, repoState }: RoundContext): boolean {
  if (holdsCandidate(round)) return true;
  const isSettled = run.pull || run.adopted || round.selection?.chosen || round.review || round.retry;
  const isOnlyPublishing = round.requests.some(({ kind }) => kind === 'publish');
  return repoState.config.candidates > 1 && !isSettled && !isOnlyPublishing;
}

export function endCandidate({ journal, repoState }: RoundContext, outcome: Outcome): Promise<void> {
  const candidate = nextNumber(journal.round);
  const wanted = Math.max(candidate, repoState.config.candidates);
  return journal.append({ type: 'candidate.ended', candidate, wanted, outcome });
}

function nextNumber({ selection }: Round): number {
  return (selection?.candidates.length ?? 0) + 1;
}

export function startCandidate(context: RoundContext, { wanted }: Selection): Promise<void> {
  const { journal, repoState } = context;
  const { round } = journal;
  const share = holdsCandidate(round) ? candidatesShare(context) : 1;
  const steps = Math.ceil(repoState.config.limits.steps * share) - round.steps;
  const candidate = { number: nextNumber(round), wanted, steps };
  return journal.append({ type: 'attempt.restarted', text: '', model: modelOf(context).name, candidate });
}

/** Why no more is spent on candidates, now that one is accepted, in words that follow "because". */
export function whyNoMore(context: RoundContext): string | undefined {
  const { run, round } = context.journal;
  const last = round.selection?.candidates.at(-1)?.outcome;
  if (!holdsCandidate(round)) return undefined;
  if (unreadRequests(run, round).length > 0) return 'a maintainer commented';
  if (spentShare(round, context.repoState.config.limits) >= candidatesShare(context))
    return 'the budget ran low';
  if (isLastChance(context)) return 'the worker was interrupted';
  if (last?.kind !== 'stopped') return undefined;
  return last.cause === 'model' || last.cause === 'crash' ? 'the last one could not be run' : undefined;
}

function candidatesShare({ repoState }: RoundContext): number {
  return repoState.config.review ? CANDIDATES_SHARE.reviewed : CANDIDATES_SHARE.unreviewed;
}

/** Lets the programmer work while an accepted candidate waits. No limit and no fault here costs that candidate. */
export async function runFurtherCandidate(context: RoundContext): Promise<Outcome | Postponed> {
  const bound = (): Stop | undefined => {
    const why = whyNoMore(context);
    return why ? stopped('cancelled', `It was stopped because ${why}.`, '') : undefined;
  };
  try {
    return bound() ?? (await runProgrammer(context, bound));
  } catch (error) {
    rethrowIfFatal(error, context);
    context.onProgress(`The candidate failed: ${oneLine(messageOf(error), 300)}`);
    return stopped('crash', 'It could not be run.', '');
  }
}
