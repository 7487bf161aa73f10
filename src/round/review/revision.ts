import { limitReached } from '../../agent/budget.ts';
import { answerInterruptedCalls } from '../../agent/open-conversation.ts';
import { revisionRequest } from '../../agent/prompts/review.ts';
import { REVISION_DROPPED } from '../../agent/prompts/roles.ts';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { stopped, type Outcome, type Postponed, type Stop } from '../../events/outcome.ts';
import { openCounterexamples } from '../../events/review-state.ts';
import { programmersEvents } from '../../events/roles.ts';
import {
  bringsRequest,
  lastSubmission,
  type Review,
  type Revision,
  type Round,
} from '../../events/round-state.ts';
import { eventsOf } from '../../events/run-event.ts';
import { isPublishable } from '../../events/verification.ts';
import type { RoundContext } from '../context.ts';
import { isLastChance, rethrowIfFatal } from '../faults.ts';
import { runProgrammer } from '../work/programmer.ts';
import { chooseShownTests } from './shown-tests.ts';

const MOST_STEPS = 15;

/** Sends counterexamples and findings back together, once in a round. False if there is nothing to send. */
export async function requestRevision(context: RoundContext, review: Review): Promise<boolean> {
  const { journal, repoState } = context;
  const { round } = journal;
  // A merge's work tree cannot be rebuilt from its patch, so the objections to a merge go straight to the maintainer.
  if (review.revision || round.start?.merge) return false;
  if (isLastChance(context) || limitReached(round, repoState.config.limits)) return false;

  const isCurrent = review.trial?.tree === lastSubmission(round).tree;
  const { shown, heldBack, source } = chooseShownTests(review, isCurrent ? openCounterexamples(review) : []);
  const objections = {
    counterexamples: shown.map((failure, index) => ({ ...failure, id: `C${index + 1}` })),
    findings: (review.critiques.at(-1)?.findings ?? []).map((finding, index) => ({
      ...finding,
      id: `F${index + 1}`,
    })),
    heldBack,
  };
  if (objections.counterexamples.length + objections.findings.length === 0) return false;
  await answerInterruptedCalls(journal);
  const text = revisionRequest(objections, source, MOST_STEPS);
  await journal.append({ type: 'revision.requested', objections, text });
  return true;
}

/** Lets the programmer answer the review. Unless that gives a patch at least as well proven, the earlier one stands. */
export async function revise(context: RoundContext, revision: Revision): Promise<Outcome | Postponed> {
  const { journal } = context;
  const { round } = journal;
  const since = (): Round['events'] => programmersEvents(round).filter(({ seq }) => seq > revision.seq);
  // The earlier patch does not meet a new request, so the work is then ordinary work again.
  const isOvertaken = (): boolean => since().some((event) => bringsRequest(round, event));
  const bound = (): Stop | undefined =>
    !isOvertaken() && eventsOf(since(), 'model.replied').length >= MOST_STEPS
      ? stopped('limit', 'The revision ran out of steps.', '')
      : undefined;

  let outcome: Outcome | Postponed | undefined = round.workResult;
  try {
    if (isOvertaken() || !isLastChance(context)) outcome ??= await runProgrammer(context, bound);
  } catch (error) {
    if (isOvertaken()) throw error;
    rethrowIfFatal(error, context);
    context.onProgress(`The revision failed: ${oneLine(messageOf(error), 300)}`);
  }
  if (outcome?.kind === 'postponed') return outcome;

  const dropped = outcome && isOvertaken() ? undefined : shortfall(outcome, round, revision);
  if (outcome && !dropped) {
    await journal.append({ type: 'revision.ended' });
    return outcome;
  }
  await answerInterruptedCalls(journal);
  await journal.append({ type: 'revision.ended', dropped, remark: remarkIn(outcome) });
  await journal.append({ type: 'message', text: REVISION_DROPPED });
  return { kind: 'accepted' };
}

/** The earlier patch is published rather than kept waiting, so a question or a refusal has to go with it. */
function remarkIn(outcome: Outcome | undefined): string | undefined {
  if (outcome?.kind === 'asked') return outcome.question;
  if (outcome?.kind === 'replied') return outcome.message;
  return outcome?.kind === 'stopped' && outcome.cause === 'gave-up' ? outcome.reason : undefined;
}

/** Why a revision is no replacement for the earlier patch, in words that follow "the revision". */
function shortfall(outcome: Outcome | undefined, round: Round, { earlier }: Revision): string | undefined {
  const last = round.submissions.at(-1);
  const verdict = last === earlier ? undefined : last?.verification?.verdict;
  if (!verdict) return 'was not completed';
  if (!isPublishable(verdict)) return `was ${verdict}`;
  if (outcome?.kind !== 'accepted') return 'was not completed';
  return verdict === 'passing' && earlier.verification?.verdict === 'proven' ? 'lost the proof' : undefined;
}
