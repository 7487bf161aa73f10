import { SIZE_LIMITS } from '../../config/size-limits.ts';
import { stopped, type Outcome, type Postponed } from '../../events/outcome.ts';
import type { Proof } from '../../events/proof.ts';
import { isAutomatic } from '../../events/request.ts';
import type { Round } from '../../events/round-state.ts';
import type { Run } from '../../events/run-state.ts';
import { isPublishable } from '../../events/verification.ts';
import { mergeBase } from '../../git/merge.ts';
import { code } from '../../render/markdown.ts';
import type { PreparedBase, RoundContext } from '../context.ts';
import { describeBase, prepareBase } from '../prepare/prepare.ts';
import { examinePatch } from '../review/review.ts';
import { proveHead } from './prove-head.ts';
import { recordSubmission } from './submit.ts';

/**
 * The examine phase, which is all of a round that only verifies a pull request. It proves the head, and puts it before
 * the test designer and the critic if a maintainer asked. There is no programmer, and so no revision.
 */
export async function examine(context: RoundContext): Promise<Outcome | Postponed | undefined> {
  const { journal, repoState, resources } = context;
  const { round } = journal;
  if (!round.proof) return proveCurrentHead(context);

  const isAsked = !round.requests.every(isAutomatic);
  const canReview = repoState.config.review && resources.model !== undefined;
  if (isAsked && canReview && isPublishable(round.proof.verification.verdict)) {
    await submitForReview(context, round.proof);
    const examination = round.review && (await examinePatch(context));
    if (examination?.kind === 'postponed') return examination;
  }
  return { kind: 'verified' };
}

async function proveCurrentHead(context: RoundContext): Promise<Outcome | undefined> {
  const { journal, repoState } = context;
  const { repository, base: branch, head: commit } = repoState;
  const base = commit && (await mergeBase(repository, commit, branch.commit));
  if (!commit || !base || base === commit) {
    const fault = base ? 'holds no commit that is not in' : 'has no history in common with';
    const reason = `The pull request ${fault} ${code(branch.branch)}, so there is no change to verify.`;
    return stopped('blocked', reason, 'Push the change, or choose another base.');
  }
  const known = knownProof(journal.run, journal.round, { commit, base });
  const found = known
    ? { proof: known, mended: journal.run.mended }
    : await proveHead(context, repository, { commit, base }, () => preparedOnce(context));
  await journal.append({ type: 'head.verified', ...found });
  return undefined;
}

/** A push that the App made, or a reopening, brings a head that has its proof. A maintainer's word always gets a new one. */
function knownProof(
  run: Run,
  round: Round,
  { commit, base }: Pick<Proof, 'commit' | 'base'>,
): Proof | undefined {
  if (!round.requests.every(isAutomatic)) return undefined;
  const latest = [...run.rounds.map(({ proof }) => proof), run.proof].findLast(
    (proof) => proof?.commit === commit && proof.base === base,
  );
  return latest?.verification.verdict === 'unverified' ? undefined : latest;
}

async function preparedOnce(context: RoundContext): Promise<PreparedBase> {
  return (context.prepared ??= await prepareBase(context, context.repoState));
}

/** Logs the whole change as the round's patch, which is what the review's roles read. Each event is appended once. */
async function submitForReview(context: RoundContext, { base, commit, verification }: Proof): Promise<void> {
  const { journal, repoState } = context;
  const { round } = journal;
  if (round.review) return;
  const patch = await repoState.repository.diff(base, commit);
  if (Buffer.byteLength(patch.text) > SIZE_LIMITS.patchBytes) return;
  if (!round.preparation) {
    const preparation = await describeBase(context, (await preparedOnce(context)).environment);
    await journal.append({ type: 'round.prepared', preparation, start: { commit: base, conflicts: [] } });
  }
  if (round.submissions.length === 0)
    await recordSubmission(
      journal,
      { summary: "The pull request's text, above, is all that its author says." },
      patch,
    );
  if (!round.submissions[0]?.verification) await journal.append({ type: 'patch.verified', verification });
  await journal.append({ type: 'review.started' });
}
