import { z } from 'zod';
import { defineAction, type Action } from '../../agent/action.ts';
import { words } from '../../agent/actions/arguments.ts';
import { giveUpAction } from '../../agent/actions/conclude.ts';
import { reflectorBrief } from '../../agent/prompts/review.ts';
import { REFLECTOR_INSTRUCTIONS } from '../../agent/prompts/roles.ts';
import { head } from '../../base/text.ts';
import type { Journal } from '../../events/journal.ts';
import type { Outcome, Postponed, Stop } from '../../events/outcome.ts';
import type { Round } from '../../events/round-state.ts';
import { eventsOf } from '../../events/run-event.ts';
import { modelOf, type RoundContext } from '../context.ts';
import { hasBudget, runRole } from '../run-role.ts';

const MOST_STEPS = 2;
const LESSON_BYTES = 2000;

/** These endings say more about the approach that was taken than about the task or the budget. */
export function isFailedAttempt(outcome: Outcome): boolean {
  return outcome.kind === 'stopped' && ['rejected', 'stuck', 'gave-up'].includes(outcome.cause);
}

export function deservesSecondAttempt(context: RoundContext, failure: Stop): boolean {
  const { round } = context.journal;
  if (!isFailedAttempt(failure) || round.retry || !context.repoState.config.review) return false;
  // Starting afresh would throw away a patch that had been accepted.
  const wasAccepted = round.review !== undefined || eventsOf(round.events, 'round.concluded').length > 0;
  if (wasAccepted || !hasBudget(context)) return false;
  return hasTried(round, failure) || modelOf(context).stronger !== undefined;
}

/** A model that gives up without having tried has found an obstacle, and would find it again. */
export function hasTried({ submissions }: Round, ending: Outcome): boolean {
  return ending.kind !== 'stopped' || ending.cause !== 'gave-up' || submissions.length > 0;
}

/** The reflect phase: a fresh conversation draws a lesson from the failure, and the second attempt starts with it. */
export async function reflect(context: RoundContext): Promise<Stop | Postponed | undefined> {
  const { journal } = context;
  const { run, round } = journal;
  const { failure } = round;
  if (!failure) throw new Error('No attempt has failed.');
  const model = modelOf(context).stronger ?? modelOf(context);

  if (!eventsOf(round.events, 'role.ended').some(({ role }) => role === 'reflector')) {
    const postponed = await runRole(context, {
      role: 'reflector',
      instructions: REFLECTOR_INSTRUCTIONS,
      model,
      mostSteps: MOST_STEPS,
      result: 'lesson.drawn',
      equip: (own) => ({
        brief: () => Promise.resolve({ text: reflectorBrief(run, round, failure) }),
        actions: [reflectAction(own.journal), giveUpAction],
      }),
    });
    if (postponed) return postponed;
  }
  // With no lesson, the same attempt would only be paid for twice.
  const lesson = eventsOf(round.events, 'lesson.drawn').at(-1)?.text;
  if (!lesson || !hasBudget(context)) return failure;
  await journal.append({ type: 'attempt.restarted', text: lesson, model: model.name });
  return undefined;
}

function reflectAction(journal: Journal): Action {
  return defineAction({
    name: 'reflect',
    description: 'Leave your note for the second attempt.',
    schema: z.object({ lesson: words }),
    async run({ lesson }) {
      await journal.append({ type: 'lesson.drawn', text: head(lesson, LESSON_BYTES) });
      return { output: 'Noted.', outcome: { kind: 'accepted' } };
    },
  });
}
