// What a role is given, as a digest. Early work is kept only if the review would give the role the same.
import { createHash } from 'node:crypto';
import { whatWasAsked } from '../../agent/prompts/review.ts';
import type { Journal } from '../../events/journal.ts';
import { lastSubmission, startOf } from '../../events/round-state.ts';
import { expectedReview, isFollowUpPatch } from '../../events/run-state.ts';

export function designersBasis({ run, round }: Journal): string {
  return digest([whatWasAsked(run), startOf(round).commit, isFollowUpPatch(run)]);
}

export function criticsBasis(journal: Journal): string {
  const { run, round } = journal;
  const { tree, summary, answers, rebuttals } = lastSubmission(round);
  const tests = expectedReview(run, round).design?.patch;
  return digest([designersBasis(journal), tree, summary, answers, rebuttals, tests]);
}

function digest(parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}
