import type { ActionResult } from '../../agent/action.ts';
import { unansweredCalls } from '../../agent/conversation.ts';
import { answerInterruptedCalls } from '../../agent/open-conversation.ts';
import type { Outcome, Postponed } from '../../events/outcome.ts';
import { programmersEvents } from '../../events/roles.ts';
import { lastSubmission } from '../../events/round-state.ts';
import type { Patch } from '../../git/repository.ts';
import { SandboxLostError } from '../../sandbox/sandbox.ts';
import type { RoundContext } from '../context.ts';
import { isLastChance } from '../faults.ts';
import { preparedBase } from '../prepare/prepare.ts';
import { checkTest } from '../reproduce/submit-test.ts';
import { submittedPatch } from '../submitted-patch.ts';
import { work } from '../work/work.ts';
import { answerVerdict } from './answer-verdict.ts';
import { verifyPatch } from './verify-patch.ts';

/**
 * The verify phase. The programmer's `submit` goes through it by calling `verifyPatch` itself, so this function runs
 * only when a worker stopped during that call. Unlike a command, a `submit` has no effect to repeat, so the call is
 * answered from the patch in the log: the model is not paid to say it again, and no verdict is found twice.
 */
export async function verify(context: RoundContext): Promise<Outcome | Postponed | undefined> {
  const { journal } = context;
  const { run, round } = journal;
  const [call] = unansweredCalls(run.conversation);
  const submission = lastSubmission(round);
  // Work that was being moved has no call to answer, and a work tree that could not be exported leaves no patch.
  const lastTurn = programmersEvents(round).findLast(
    ({ type }) => type === 'work.moved' || type === 'model.replied',
  );
  const isResumable =
    call?.name === 'submit' && lastTurn?.type !== 'work.moved' && submission.files.length > 0;
  if (!isResumable || isLastChance(context)) return work(context);

  await preparedBase(context);
  const startedMs = Date.now();
  const patch = await submittedPatch(context);
  try {
    const { output, status = 'done', outcome } = await answerSubmission(context, patch);
    const durationMs = Date.now() - startedMs;
    await journal.append({ type: 'action.finished', callId: call.id, output, status, outcome, durationMs });
  } catch (error) {
    if (!(error instanceof SandboxLostError)) throw error;
    await answerInterruptedCalls(journal);
  }
  return undefined;
}

function answerSubmission(context: RoundContext, patch: Patch): Promise<ActionResult> {
  const { round } = context.journal;
  if (round.isReproducing) return checkTest(context, patch);
  const submission = lastSubmission(round);
  const { verification } = submission;
  return verification ? answerVerdict(context, verification, patch) : verifyPatch(context, submission, patch);
}
