import { z } from 'zod';
import { count, paragraphs } from '../../base/text.ts';
import type { Journal } from '../../events/journal.ts';
import { eventsOf } from '../../events/run-event.ts';
import { describeCall } from '../../render/calls.ts';
import { defineAction, failed, type Action } from '../action.ts';
import { stepsOf } from '../steps.ts';

/** It is listed only once the history has been shortened, which costs the prompt cache anyway. */
export function recallAction({ run }: Journal): Action {
  const action = defineAction({
    name: 'recall',
    description: 'Show the whole output of an earlier step.',
    schema: z.object({ step: z.coerce.number<number>().int().min(1).describe('Its number in the summary.') }),
    run({ step }) {
      const steps = stepsOf(run.conversation).slice(0, -1);
      const found = steps[step - 1];
      if (!found) return failed(`There is no step ${step}: you have taken ${count(steps.length, 'step')}.`);
      const { text, calls } = found.replied.reply;
      const outputs = calls.map(
        (call, index) => `> ${describeCall(call)}\n${found.results[index]?.output ?? ''}`,
      );
      return { output: paragraphs(text, ...outputs) };
    },
  });
  return { ...action, isListed: () => eventsOf(run.conversation, 'context.compacted').length > 0 };
}
