// Carries a merged pull request to the run's base with git alone. The model gets only what that leaves undone.
import type { AppliedChange } from '../../events/backport.ts';
import { stopped, type Outcome, type Postponed } from '../../events/outcome.ts';
import { pack, unpack } from '../../events/packed-text.ts';
import { notesOf } from '../../events/request.ts';
import { lastSubmission, startOf } from '../../events/round-state.ts';
import { authorsOf, findEarlierCopy, pickChange, type CommitRange } from '../../git/merged-change.ts';
import { forbiddenPathRule } from '../../git/patch-policy.ts';
import { SUBMODULE_MODE } from '../../git/repository.ts';
import { alreadyThere, nothingToCarry } from '../../render/backport.ts';
import type { RoundContext } from '../context.ts';
import { prepare } from '../prepare/prepare.ts';
import { answerVerdict } from '../verify/answer-verdict.ts';
import { recordSubmission } from '../verify/submit.ts';
import { verifyPatch } from '../verify/verify-patch.ts';
import { verifyWithRemovals } from '../verify/with-removals.ts';

/** The backport phase. Without a result, the round goes on to the programmer, whose work tree holds git's result. */
export async function backport(context: RoundContext): Promise<Outcome | Postponed | undefined> {
  const { journal } = context;
  const { round } = journal;
  const applied = round.backport?.applied;
  if (!applied) return applyChange(context);

  const hasInstruction = round.requests.flatMap(notesOf).length > 0;
  const outcome = applied.conflicts.length > 0 || hasInstruction ? undefined : await prove(context, applied);
  if (!outcome) await journal.append({ type: 'backport.handed-over' });
  return outcome;
}

/** Ends the round, before any sandbox is made, if there is nothing to carry. */
async function applyChange(context: RoundContext): Promise<Outcome | Postponed | undefined> {
  const { journal, repoState } = context;
  const { run, round } = journal;
  const { repository, mergedChange: change } = repoState;
  if (!change) throw new Error('The forge has not said what to backport.');
  const { branch, commit: onto } = round.preparation?.base ?? repoState.base;
  const replied = (message: string): Outcome => ({ kind: 'replied', message, answers: [] });

  // The branch may have reverted its copy since, which a maintainer says by asking for a retry.
  const isRetry = round.requests.some(({ kind }) => kind === 'retry');
  const copy = isRetry ? undefined : await findEarlierCopy(repository, change, onto);
  if (copy) return replied(alreadyThere(branch, copy));

  const leftOut = await forbiddenFiles(context, change, onto);
  const { tree, conflicts } = await pickChange(repository, { ...change, leftOut }, onto);
  const patch = await repository.diff(onto, tree);
  if (patch.changes.length + conflicts.length === 0) {
    if (leftOut.length === 0) return replied(alreadyThere(branch));
    return stopped('blocked', nothingToCarry(run, leftOut), 'Carry those over by hand.');
  }

  const postponed = round.preparation ? undefined : await prepare(context);
  if (postponed) return postponed;
  const authors = await authorsOf(repository, change);
  const applied = { ...change, authors, leftOut, conflicts, patch: pack(patch.text) };
  await journal.append({ type: 'backport.applied', applied });
  return undefined;
}

/** The change's files that no patch may touch. One that the branch has just as the change left it is not missed. */
async function forbiddenFiles(
  { repoState: { repository, config } }: RoundContext,
  { from, commit }: CommitRange,
  onto: string,
): Promise<string[]> {
  const { changes } = await repository.diff(from, commit);
  const submodules = changes
    .filter(({ before, after }) => [before?.mode, after?.mode].includes(SUBMODULE_MODE))
    .map(({ path }) => path);
  const whyForbidden = forbiddenPathRule({ protectedPaths: config.protectedPaths, submodules });
  const present = new Map((await repository.listFiles(onto)).map(({ path, id }) => [path, id]));
  return changes
    .filter(({ path, after }) => whyForbidden(path) && present.get(path) !== after?.id)
    .map(({ path }) => path);
}

/** Has git's result verified. Each step is taken only if the log lacks it. Undefined where the model is needed. */
async function prove(context: RoundContext, applied: AppliedChange): Promise<Outcome | undefined> {
  const { journal, repoState } = context;
  const { run, round } = journal;
  const patch = await repoState.repository.applyPatch(startOf(round).commit, unpack(applied.patch));
  const reason = `Removed or skipped by #${run.issue?.number}.`;
  const { verification } = await verifyWithRemovals(reason, async (removes) => {
    const logged = round.submissions.at(-1);
    if (!logged || (removes && !logged.removes))
      await recordSubmission(journal, { summary: 'The change applied without conflicts.', removes }, patch);
    if (!lastSubmission(round).verification) await verifyPatch(context, lastSubmission(round), patch);
    return lastSubmission(round);
  });
  if (!verification || verification.verdict === 'rejected') return undefined;
  return (await answerVerdict(context, verification, patch)).outcome;
}
