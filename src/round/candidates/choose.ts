import type { Postponed } from '../../events/outcome.ts';
import { unreadRequests } from '../../events/request-order.ts';
import { awaitedRole } from '../../events/roles.ts';
import type { Round } from '../../events/round-state.ts';
import { distinctCandidates, type Selection } from '../../events/selection.ts';
import type { RoundContext } from '../context.ts';
import { designTests } from '../review/designer.ts';
import { hasDesigned, suitsIndependentTests } from '../review/extent.ts';
import { startCandidate, whyNoMore } from './attempts.ts';
import { tryDesignOnAll, tryEachOthersTests } from './cross-tests.ts';
import { judge } from './judge.ts';
import { rankCandidates } from './ranking.ts';

/** The choose phase: starts the next candidate, or compares those that were accepted and takes up the best. */
export async function choose(context: RoundContext): Promise<Postponed | undefined> {
  const { journal, inbox } = context;
  const { round } = journal;
  const { selection } = round;
  if (!selection) throw new Error('No candidate has ended.');

  await inbox.sync();
  const isShort = selection.candidates.length < selection.wanted;
  const endedEarly = isShort ? whyNoMore(context) : undefined;
  if (isShort && !endedEarly && selection.comparisons.length === 0) {
    await startCandidate(context, selection);
    return undefined;
  }

  const postponed = distinctCandidates(round).length > 1 ? await compare(context, selection) : undefined;
  if (postponed) return postponed;
  const candidate = selection.judgement?.candidate ?? rankCandidates(round, selection)[0]?.number;
  if (!candidate) throw new Error('No candidate was accepted.');
  await journal.append({ type: 'candidate.chosen', candidate, endedEarly });
  return undefined;
}

/** Gathers the evidence for the choice. Each piece of work is done only if the log lacks it. */
async function compare(context: RoundContext, selection: Selection): Promise<Postponed | undefined> {
  const { journal } = context;
  const { round } = journal;
  await tryEachOthersTests(context, selection);

  if (awaitedRole(round) === 'designer' || (wantsDesign(round) && (await mayAskRoles(context)))) {
    // The review begins here, so that it finds the designer's work done.
    if (!round.review) await journal.append({ type: 'review.started' });
    await context.early?.settle({ designer: true, critic: false });
    const postponed = hasDesigned(round) ? undefined : await designTests(context);
    if (postponed) return postponed;
  }
  await tryDesignOnAll(context, selection);

  const isToBeJudged = awaitedRole(round) === 'judge' || (!selection.judge && (await mayAskRoles(context)));
  return isToBeJudged ? judge(context, selection) : undefined;
}

function wantsDesign(round: Round): boolean {
  if (awaitedRole(round) || hasDesigned(round)) return false;
  return distinctCandidates(round).some(({ submission }) => suitsIndependentTests(submission));
}

/** A maintainer who has just spoken is not kept waiting for opinions on patches that are about to change. */
async function mayAskRoles({ journal, inbox, repoState }: RoundContext): Promise<boolean> {
  await inbox.sync();
  return repoState.config.review && unreadRequests(journal.run, journal.round).length === 0;
}
