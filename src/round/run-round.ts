import { count } from '../base/text.ts';
import type { Journal } from '../events/journal.ts';
import { stopped, type Outcome, type Postponed } from '../events/outcome.ts';
import { isOnlyReading } from '../events/reading.ts';
import { openRevision } from '../events/review-state.ts';
import type { Phase, Round } from '../events/round-state.ts';
import { eventsOf } from '../events/run-event.ts';
import { roundsSpent } from '../events/run-state.ts';
import { holdsCandidate } from '../events/selection.ts';
import { backport } from './backport/backport.ts';
import { choose } from './candidates/choose.ts';
import { modelOf, type RoundContext, type RunContext } from './context.ts';
import { currentRepoState } from './prepare/plan-environment.ts';
import { prepare } from './prepare/prepare.ts';
import { publish } from './publish/publish.ts';
import { bisect } from './reproduce/bisect.ts';
import { EarlyReview } from './review/early-review.ts';
import { review } from './review/review.ts';
import { examine } from './verify/examine.ts';
import { verify } from './verify/verify.ts';
import { isFailedAttempt, reflect } from './work/second-attempt.ts';
import { work } from './work/work.ts';

/**
 * What a phase comes to. An outcome concludes the round. With no result, the phase has put the round into another
 * one by what it appended to the log.
 */
type PhaseResult = Outcome | Postponed | { kind: 'published' } | undefined;

/**
 * Each phase starts from what the log holds, so that after an interruption nothing that was logged is done again.
 * `report` is not here: `superviseRound` does that, because a round that throws must be reported too.
 */
const PHASES: Record<Exclude<Phase, 'report' | 'ended'>, (context: RoundContext) => Promise<PhaseResult>> = {
  backport,
  prepare,
  work,
  verify,
  choose,
  reflect,
  review,
  bisect,
  examine,
  publish,
};

/** Runs the round under way, from wherever its log stands, until only its report is left. */
export async function runRound(context: RunContext): Promise<Postponed | undefined> {
  const { journal } = context;
  const known = outcomeInLog(context);
  if (known) await conclude(journal, known);
  if (journal.round.phase === 'report') return undefined;
  if (context.attempt === 'hopeless') throw new Error('The worker died each time that it tried this round.');

  const repoState = await currentRepoState(context);
  return 'kind' in repoState ? conclude(journal, repoState) : runPhases({ ...context, repoState });
}

export async function runPhases(context: RoundContext): Promise<Postponed | undefined> {
  const { journal } = context;
  const early = (context.early = new EarlyReview(context));
  try {
    for (;;) {
      const { phase } = journal.round;
      if (phase === 'report' || phase === 'ended') return undefined;
      const needsNoModel = phase === 'publish' || phase === 'backport' || phase === 'examine';
      const refusal = needsNoModel ? undefined : await whyNotToWork(context);
      const result = refusal ?? (await PHASES[phase](context));
      if (result?.kind === 'postponed') return result;
      if (result?.kind === 'published') return undefined;
      if (!result) continue;
      await early.stop();
      await conclude(journal, result);
    }
  } finally {
    await early.stop();
  }
}

async function conclude(journal: Journal, outcome: Outcome): Promise<undefined> {
  await journal.append({ type: 'round.concluded', outcome });
}

/** The outcome of a round that needs neither the repository nor the model to conclude. */
function outcomeInLog({ journal: { round }, attempt, resources }: RunContext): Outcome | undefined {
  if (round.isVerification) return undefined;
  if (!round.outcome && isOnlyPublishing(round)) return { kind: 'accepted' };
  const { workResult } = round;
  if (!workResult || attempt === 'hopeless' || !resources.model) return workResult;
  // The programmer's loop ended just before the worker stopped. A review, a search of the history, a second
  // attempt, an earlier candidate or the patch that was sent back for a revision may still follow it.
  const hasOtherPatch = holdsCandidate(round) || openRevision(round);
  const hasSequel =
    ['accepted', 'tested'].includes(workResult.kind) || isFailedAttempt(workResult) || hasOtherPatch;
  return hasSequel ? undefined : workResult;
}

/** `/agent publish` began the round, for a patch that the round before it held back. */
function isOnlyPublishing({ requests, events }: Round): boolean {
  return requests.at(-1)?.kind === 'publish' && eventsOf(events, 'round.concluded').length === 0;
}

/** Ends a round that is past the repository's limit of rounds. Throws `ConfigError` when there is no model. */
async function whyNotToWork(context: RoundContext): Promise<Outcome | undefined> {
  const { run, round } = context.journal;
  const { rounds } = context.repoState.config.limits;
  modelOf(context);
  if (roundsSpent(run) < rounds) return undefined;

  const reason = `This change has had its limit of ${count(rounds, 'round')}.`;
  const remedy =
    'Finish it by hand, or raise `limits.rounds` in `.github/fixwright.yml` and comment `/agent retry`.';
  if (round.on === null || !isOnlyReading(round)) return stopped('limit', reason, remedy);
  // Comments that may ask for nothing share one notice, and are kept for a retry.
  const notice = `🛑 ${reason} I read no more comments, and will say so again only if you address me. ${remedy}`;
  await context.forge.notify(`rounds:${round.series}:${rounds}`, round.on, notice);
  return { kind: 'passed-over' };
}
