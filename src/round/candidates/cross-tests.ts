// To the other candidates, one candidate's tests are independent tests, so they are run just as the designer's are.
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { hasTests } from '../../events/review-state.ts';
import type { Design } from '../../events/review.ts';
import { startOf } from '../../events/round-state.ts';
import type { EventOf } from '../../events/run-event.ts';
import { distinctCandidates, type AcceptedCandidate, type Selection } from '../../events/selection.ts';
import type { RoundContext } from '../context.ts';
import { isLastChance, rethrowIfFatal } from '../faults.ts';
import { tryOnBase, tryOnPatch } from '../review/independent-tests.ts';
import { submittedPatch } from '../submitted-patch.ts';

export async function tryEachOthersTests(context: RoundContext, selection: Selection): Promise<void> {
  for (const author of distinctCandidates(context.journal.round)) {
    await tryOnce(context, selection, author.number, () => testsOf(context, author));
  }
}

export async function tryDesignOnAll(context: RoundContext, selection: Selection): Promise<void> {
  const design = context.journal.round.review?.design;
  if (design) await tryOnce(context, selection, undefined, () => Promise.resolve(design));
}

/** An exit code cannot tell whose test failed, and a flaky test says nothing about another patch. */
async function testsOf(
  context: RoundContext,
  { number, submission }: AcceptedCandidate,
): Promise<Design | undefined> {
  const { evidence, flaky = [] } = submission.verification ?? {};
  if (evidence !== 'per-test') return undefined;
  const design = await tryOnBase(context, await submittedPatch(context, submission), labelOf(number));
  const isSteady = (name: string): boolean => !flaky.includes(name);
  return { ...design, failing: design.failing.filter(isSteady), guards: design.guards?.filter(isSteady) };
}

/** Runs one author's tests on the other candidates. If that fails, the choice is made without them. */
async function tryOnce(
  context: RoundContext,
  { comparisons }: Selection,
  author: number | undefined,
  findTests: () => Promise<Design | undefined>,
): Promise<void> {
  const { journal, onProgress } = context;
  if (comparisons.some((comparison) => comparison.author === author)) return;
  try {
    if (isLastChance(context)) throw new Error('The worker was interrupted.');
    const design = await findTests();
    const results = design && hasTests(design) ? await tryOnOthers(context, design, author) : [];
    await journal.append({ type: 'candidates.tried', author, results });
  } catch (error) {
    rethrowIfFatal(error, context);
    onProgress(`Tests could not be run on the candidates: ${oneLine(messageOf(error), 300)}`);
    await journal.append({ type: 'candidates.tried', author, results: [], isUnfinished: true });
  }
}

async function tryOnOthers(
  context: RoundContext,
  design: Design,
  author: number | undefined,
): Promise<EventOf<'candidates.tried'>['results']> {
  const { round } = context.journal;
  const { commit } = startOf(round);
  const others = distinctCandidates(round).filter(({ number }) => number !== author);
  const results = [];
  for (const { number, submission } of others) {
    const trial = await tryOnPatch(context, { ...design, commit }, submission, labelOf(author));
    results.push({ candidate: number, trial });
  }
  return results;
}

function labelOf(author: number | undefined): string | undefined {
  return author ? `candidate ${author}'s tests` : undefined;
}
