// The one comment that says how a pull request's head was verified. Each verification edits it.
import { clip, paragraphs } from '../base/text.ts';
import type { Outcome, Stop } from '../events/outcome.ts';
import type { Proof } from '../events/proof.ts';
import { isAutomatic } from '../events/request.ts';
import { awaitedRole } from '../events/roles.ts';
import type { Round } from '../events/round-state.ts';
import { reviewOfHead, type Run } from '../events/run-state.ts';
import { isPublishable } from '../events/verification.ts';
import { doubtNotice, doubtsOfHead } from './doubts.ts';
import { codeBlock, prose } from './markdown.ts';
import { ROLE_OPENINGS } from './phrases.ts';
import {
  furtherWarnings,
  isGreen,
  proofEvidence,
  proofHeadline,
  removalNotice,
  rulesNotice,
  warningList,
} from './proof.ts';
import { reviewRemarks, reviewSummary } from './review.ts';
import { spendingOf } from './spending.ts';

export function renderVerificationProgress(round: Round): string {
  const { proof, outage } = round;
  const role = awaitedRole(round);
  const doing = outage
    ? `Waiting for ${outage.service}, which is not available. I will go on by myself once it is.`
    : role
      ? `${ROLE_OPENINGS[role]}…`
      : `${proof ? 'Reviewing' : 'Verifying'} this pull request in a clean sandbox…`;
  return paragraphs(
    `⏳ **${doing}**`,
    proof && `${proofHeadline(proof)}.`,
    '<sub>`/agent stop` stops it.</sub>',
  );
}

/** @param head The pull request's head now, which may be newer than the commit that was verified. */
export function renderVerification(
  run: Run,
  round: Round,
  outcome: Outcome,
  head: string | undefined,
): string {
  const { proof } = round;
  const stop = outcome.kind === 'stopped' ? outcome : undefined;
  if (!proof) {
    const mark = stop?.cause === 'cancelled' ? '⏹️' : '🛑';
    return `${mark} **Not verified.** ${stop ? whyUnfinished(stop) : ''}`;
  }
  const { commit, verification } = proof;
  const doubts = doubtsOfHead(run, proof);
  const reviewed = reviewOfHead(run, commit);
  const isClear = isGreen(proof) && doubts.length + verification.removed.length === 0;
  const mark = verification.verdict === 'rejected' ? '❌' : isClear ? '✅' : '⚠️';
  return paragraphs(
    `${mark} **${proofHeadline(proof)}.**`,
    head && head !== commit && `The pull request has since moved to ${head}, of which this says nothing.`,
    rulesNotice(proof),
    doubtNotice(doubts),
    removalNotice(verification),
    proofEvidence(proof),
    reviewed && reviewSummary(reviewed),
    stop && `The review did not finish. ${prose(clip(stop.reason, 1000))}`,
    warningList(furtherWarnings(verification), reviewed ? reviewRemarks(reviewed) : []),
    `<sub>${footer(round, proof, reviewed)}</sub>`,
  );
}

function footer(round: Round, { verification }: Proof, reviewed: Round | undefined): string {
  const isAsked = !round.requests.every(isAutomatic);
  const review = reviewed
    ? spendingOf([reviewed])
    : isAsked || !isPublishable(verification.verdict)
      ? 'No model has reviewed this commit'
      : 'No model was called; a maintainer can ask for more with `/agent verify`';
  return `${review} · Verifying changes nothing, and the next verification edits this comment.`;
}

/** The check of a head that could not be verified at all. */
export function unfinishedCheck(stop: Stop): { title: string; summary: string } {
  return { title: 'Not verified: the tests could not be run', summary: whyUnfinished(stop) };
}

function whyUnfinished({ reason, output, remedy }: Stop): string {
  return paragraphs(
    prose(clip(reason, 4000)),
    output && codeBlock(clip(output, 6000)),
    `**Next:** ${prose(remedy)}`,
  );
}
